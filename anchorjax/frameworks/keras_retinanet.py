"""keras-retinanet and its config.ini."""

import re
from typing import Any, ClassVar
lazy import configparser

from anchorjax.base.errors import InputError
from anchorjax.base.text import listed
from anchorjax.frameworks.common.framework import Config, Framework, Paste, Result
from anchorjax.frameworks.common.reading import pyramid
from anchorjax.frameworks.common.source import LINE_END, Edit, Source
from anchorjax.frameworks.common.tiled import RETINANET, adapter, factored, levels_of, shared, training_notes
from anchorjax.frameworks.common.tree import Node

NAME = "keras-retinanet"
_CONVENTIONS: dict[str, Any] = {"offset": 0.5, "size_divisor": 1, "rounding": None}
_LINE = re.compile(r"(?<![^\r\n])[ \t]*(?:\[([^]\r\n]+)\]|(\w+)[ \t]*[=:][ \t]*([^\r\n]*[^\s]))")


def _entries(settings: dict[str, Any], bases: tuple[float, ...]) -> dict[str, str]:
    """Return the values as its parser takes them: it splits at single spaces, and takes only whole sizes."""
    sizes, scales = factored(settings["sizes"], bases)
    entries = {"sizes": list(map(round, sizes)), "strides": settings["strides"]}
    entries |= {"ratios": shared(settings["ratios"], NAME), "scales": scales}
    return {name: listed(values, " ") for name, values in entries.items()}


def _paste(result: Result) -> Paste:
    strides = result.parameters["strides"]
    entries = _entries(result.parameters, tuple(RETINANET.base_cells * stride for stride in strides))
    lines = ["[anchor_parameters]", *(f"{name} = {text}" for name, text in entries.items())]
    lines += ["", "[pyramid_levels]", f"P = {listed(levels_of(strides, NAME), ' ')}"]
    notes = ("Pass it as --config to both training and the model's conversion.", *training_notes(result))
    return Paste("Save as config.ini", "\n".join(lines), notes)


class RetinanetIni(Config):
    """A config.ini. The input is set by flags of the training script, so it has their defaults."""

    suffixes: ClassVar[tuple[str, ...]] = (".ini",)
    pattern: ClassVar[str] = r"\[anchor_parameters\]"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        root = _read(source)
        if not (section := root.at("anchor_parameters")):
            raise InputError(f"{source.path} is not keras-retinanet's config: it has no [anchor_parameters]")
        self._section, self._bases, strides = section, section.numbers("sizes"), section.numbers("strides")
        levels = root.at("pyramid_levels").numbers("p", range(3, 8))
        if strides != tuple(2 ** min(level, 30) for level in levels):
            raise InputError(
                f"{section.at('strides').place}: keras-retinanet builds the levels "
                f"{listed(map(int, levels))}, and these are not their strides, so the anchors would lie in "
                "the wrong places. Name your levels under [pyramid_levels], such as `P = 2 3 4 5 6` for the "
                "strides 4 to 64"
            )
        if len(self._bases) != len(strides):
            raise InputError(
                f"{section.at('sizes').place}: sizes needs {len(strides)} numbers, as strides has"
            )
        self.detector = pyramid(
            section,
            source=source,
            framework=NAME,
            resize=RETINANET.resize,
            strides=strides,
            sizes=tuple((base,) for base in self._bases),
            scales=(section.numbers("scales"),),
            ratios=(section.numbers("ratios"),),
            threshold=0.5,
            **_CONVENTIONS,
        )

    def edits(self, values: dict[str, Any]) -> list[Edit]:
        """Return the edits to the four entries."""
        entries = _entries(values, self._bases).items()
        return [Edit(self._section.at(key).start, self._section.at(key).end, text) for key, text in entries]


def _read(source: Source) -> Node:
    """Return the values as Python's parser reads them, each with the place of its first line."""
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_file(LINE_END.split(source.text), source.path.name)
    except configparser.Error as error:
        raise InputError(
            f"{source.path} is not a valid .ini file: {' '.join(str(error).split())[:200]}"
        ) from None
    root, name = Node({}, source, 0, 0), ""
    for line in _LINE.finditer(source.text):
        if line[1]:
            name = line[1]
            root.value[name] = Node({}, source, line.start(), line.start())
        elif parser.has_option(name, line[2]) and name in root.value:
            value = parser[name][line[2]].replace(",", " ")
            root.value[name].value[line[2].lower()] = Node(value, source, *line.span(3))
    return root


FRAMEWORK = Framework(
    NAME, _paste, adapter(NAME, {"retinanet": _CONVENTIONS}), ("fizyr",), files=(RetinanetIni,)
)
