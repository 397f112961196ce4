"""Detectron2: its YAML configs, and their `MODEL.ANCHOR_GENERATOR`."""

import re
from typing import Any, ClassVar

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common.framework import Config, Framework, Paste, Result
from anchorjax.frameworks.common.reading import anchor_free, kept_shape, pyramid, usual_resize
from anchorjax.frameworks.common.source import Edit, Source, quoted
from anchorjax.frameworks.common.strides import ASK
from anchorjax.frameworks.common.tiled import adapter, by_level, training_notes
from anchorjax.frameworks.common.tree import Node
lazy from anchorjax.frameworks.common.yaml_tree import YamlTree, block

NAME = "detectron2"


def _entries(settings: dict[str, Any]) -> dict[str, Any]:
    return {"SIZES": settings["sizes"], "ASPECT_RATIOS": by_level(settings["ratios"])}


def _paste(result: Result) -> Paste:
    lines = block({"MODEL": {"ANCHOR_GENERATOR": _entries(result.parameters)}})
    return Paste("Merge into the YAML config", "\n".join(lines), training_notes(result))


class Detectron2Yaml(Config):
    """A config with its bases. What they leave out has the value of Detectron2's `defaults.py`."""

    suffixes: ClassVar[tuple[str, ...]] = (".yaml", ".yml")
    pattern: ClassVar[str] = r"""(?m)^ *["']?(MODEL["']? *:|_BASE_["']? *: *[^\s\[])"""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._tree = YamlTree(source)
        self.bases, model, inputs = self._tree.bases, *map(self._tree.root.at, ("MODEL", "INPUT"))
        kind, generator = model.word("META_ARCHITECTURE", "GeneralizedRCNN"), model.at("ANCHOR_GENERATOR")
        proposes, proposer = (
            "retinanet" not in kind.lower(),
            model.at("PROPOSAL_GENERATOR").word("NAME", "RPN"),
        )
        if proposes and not re.search("(?i)RCNN|ProposalNetwork|PanopticFPN", kind):
            raise anchor_free(source, f"its META_ARCHITECTURE, {quoted(kind)}, is no RetinaNet or R-CNN")
        if proposes and not proposer.endswith("RPN"):
            raise anchor_free(source, f"its proposals come from {quoted(proposer)}, and not from an RPN")
        if (name := generator.word("NAME", "DefaultAnchorGenerator")) != "DefaultAnchorGenerator":
            raise InputError(
                f"{generator.at('NAME').place}: only the DefaultAnchorGenerator can be fitted; got "
                f"{quoted(name)}. For upright anchors, use --model faster-rcnn --format detectron2"
            )
        head = model.at("RPN" if proposes else "RETINANET")
        strides = _strides(model, head, ["res4"] if proposes else [f"p{level}" for level in range(3, 8)])
        cap = inputs.number("MAX_SIZE_TRAIN", 1333, "max-size")
        self.detector = pyramid(
            generator,
            framework=NAME,
            resize=usual_resize(
                [kept_shape(inputs, side, cap) for side in inputs.numbers("MIN_SIZE_TRAIN", 800, "size")],
                [kept_shape(inputs, inputs.number("MIN_SIZE_TEST", 800, "size") or cap, cap)],
            ),
            strides=strides,
            sizes=generator.rows("SIZES", [32, 64, 128, 256, 512], "sizes"),
            ratios=generator.rows("ASPECT_RATIOS", [0.5, 1, 2], "ratios"),
            offset=generator.number("OFFSET", 0, most=1),
            size_divisor=32 if len(strides) > 1 else 1,
            threshold=head.numbers("IOU_THRESHOLDS", 0.7 if proposes else 0.5)[-1],
            proposes=proposes,
            source=source,
        )

    def edits(self, values: dict[str, Any]) -> list[Edit]:
        """Return the edits that set the sizes and the ratios."""
        entries = _entries(values).items()
        return self._tree.edits({("MODEL", "ANCHOR_GENERATOR", key): value for key, value in entries})


def _strides(model: Node, head: Node, default: list[str]) -> tuple[float, ...]:
    """Return the strides of the head's features, which are named by their level: p3 or res3 has 8."""
    names = re.findall(r"\w+", str(head.get("IN_FEATURES", default)))
    if not all(re.fullmatch(r"(p|res)[1-9]", name) for name in names):
        if len(given := head.source.given.strides) == len(names):
            return given
        raise InputError(f"{head.at('IN_FEATURES').place}: these features have no known strides. {ASK}")
    is_dilated = model.at("RESNETS").number("RES5_DILATION", 1) == 2
    return tuple(16 if name == "res5" and is_dilated else 1 << int(name[-1]) for name in names)


FRAMEWORK = Framework(
    NAME,
    _paste,
    adapter(NAME, {"retinanet": {}, "faster-rcnn": {}}),
    ("d2", "detectron"),
    files=(Detectron2Yaml,),
)
