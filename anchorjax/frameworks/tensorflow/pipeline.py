"""Read and rewrite a pipeline.config. What it leaves out has the default of the API's schemas."""

import re
from typing import Any, ClassVar

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.detectors.ssd import SharedRatioSsd
from anchorjax.detectors.tiled import Tiled
from anchorjax.frameworks.common import reading
from anchorjax.frameworks.common.framework import Config
from anchorjax.frameworks.common.source import Edit, Source, quoted
from anchorjax.frameworks.common.strides import ASK
from anchorjax.frameworks.common.tree import Node
from anchorjax.frameworks.tensorflow import text
lazy from anchorjax.frameworks.tensorflow.protobuf import Message

_STARTS_AT_16 = r"(embedded_)?ssd_(mobilenet|mobiledet|inception_v2|spaghettinet)"
_SIDES = ("height", "width")


class PipelineConfig(Config):
    """The pipeline of an SSD or a Faster R-CNN, with any of the three generators."""

    suffixes: ClassVar[tuple[str, ...]] = (".config", ".pbtxt")
    pattern: ClassVar[str] = r"\bmodel\s*:?\s*\{\s*(ssd|faster_rcnn|center_net)\b"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._message = Message(source)
        models = self._message.root.at("model")
        if not (model := models.at("ssd") or models.at("faster_rcnn")):
            raise reading.anchor_free(source, "its `model` is neither `ssd` nor `faster_rcnn`")
        proposes = not models.at("ssd")
        block = model.at("first_stage_anchor_generator" if proposes else "anchor_generator")
        readers = {text.SSD: _ssd, text.MULTISCALE: _multiscale, text.GRID: _grid}
        block.refuse_others(readers)
        if len(block.children) != 1:
            raise InputError(f"{block.place}: there must be one anchor generator: {', '.join(readers)}")
        ((kind, self._generator),) = block.children.items()
        matcher = model.at("matcher", "argmax_matcher")
        self.detector = readers[kind](
            model,
            self._generator,
            source=source,
            framework=text.NAME,
            resize=_resize(model.at("image_resizer")),
            ratios=(self._generator.numbers("aspect_ratios"),),
            threshold=0.7 if proposes else matcher.number("matched_threshold", 0.5),
            **({} if kind == text.SSD else {"proposes": proposes}),
        )

    def edits(self, values: dict[str, Any]) -> list[Edit]:
        """Return the edits to the generator's scales and ratios. A list of scales replaces their bounds."""
        kind, entries = text.generator(self.detector, values)
        entries = {name: each for name, each in entries.items() if re.search("scale|ratio", name)}
        entries |= {"min_scale": [], "max_scale": []} if kind == text.SSD else {}
        return [edit for each in entries.items() for edit in self._message.edits(self._generator, *each)]


def _resize(resizer: Node) -> Resize | None:
    if fixed := resizer.at("fixed_shape_resizer"):
        return reading.fixed_shape(fixed, fixed.number("width", 300), fixed.number("height", 300))
    if kept := resizer.at("keep_aspect_ratio_resizer"):
        return reading.kept_shape(kept, kept.number("min_dimension", 600), kept.number("max_dimension", 1024))
    return Resize("none", (600, 600)) if resizer.at("identity_resizer") else None


def _both(generator: Node, name: str, default: Any) -> tuple[float, ...]:
    """Return what a field says of both the height and the width."""
    down, across = (generator.get(name.format(side), default) for side in _SIDES)
    with reading.about(generator):
        try:
            if np.array_equal(values := np.array(down, float, ndmin=1), np.array(across, float, ndmin=1)):
                return tuple(values.tolist())
        except TypeError, ValueError:
            pass
        raise InputError(f"{' and '.join(map(name.format, _SIDES))} must be the same numbers for a fit")


def _ssd(model: Node, generator: Node, **settings: Any) -> Tiled:
    names = "num_layers min_scale max_scale scales aspect_ratios interpolated_scale_aspect_ratio"
    names += " reduce_boxes_in_lowest_layer height_stride width_stride base_anchor_height base_anchor_width"
    generator.refuse_others(names.split())
    layers, steps = int(generator.number("num_layers", 6, most=16)), _both(generator, "{}_stride", [])
    bounds = generator.number("min_scale", 0.2), generator.number("max_scale", 0.95)
    scales = generator.numbers("scales", np.linspace(*bounds, layers).tolist())
    if len(scales) != layers or _both(generator, "base_anchor_{}", 1) != (1,):
        raise InputError(
            f"{generator.place}: a fit needs {layers} scales, one a layer, and a base anchor of 1"
        )
    extractor, strides = model.at("feature_extractor"), steps or generator.source.given.strides
    if not strides and not re.match(_STARTS_AT_16, name := extractor.word("type")):
        raise InputError(
            f"{extractor.place}: the feature extractor {quoted(name)} has no known strides. {ASK}"
        )
    return reading.ssd(
        SharedRatioSsd,
        generator,
        strides=strides or [16 << layer for layer in range(layers)],
        has_steps=bool(steps),
        scales=(scales,),
        reduced=generator.is_true("reduce_boxes_in_lowest_layer", True),
        between_ratio=generator.number("interpolated_scale_aspect_ratio", 1),
        **settings,
    )


def _multiscale(model: Node, generator: Node, **settings: Any) -> Tiled:
    finest, coarsest = (generator.number(*each, most=12) for each in (("min_level", 3), ("max_level", 7)))
    return reading.pyramid(
        generator,
        strides=[1 << level for level in range(int(finest), int(coarsest) + 1)],
        scales=(generator.numbers("anchor_scale", 4)[:1],),
        octave=max(int(generator.number("scales_per_octave", 2, most=64)), 1),
        **text.MULTISCALE_CONVENTIONS,
        **settings,
    )


def _grid(model: Node, generator: Node, **settings: Any) -> Tiled:
    base, stride, offset = (
        _both(generator, *each)[0] for each in (("{}", 256), ("{}_stride", 16), ("{}_offset", 0))
    )
    if min(base, stride) < 1:
        raise InputError(f"{generator.place}: the anchors' height and stride must be at least 1")
    return reading.pyramid(
        generator,
        strides=[stride],
        base_cells=base / stride,
        scales=(generator.numbers("scales"),),
        offset=offset / stride,
        **text.GRID_CONVENTIONS | settings,
    )
