"""What the frameworks of SSD, RetinaNet and Faster R-CNN share: the published models, and notes on them."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.detectors.base import Detector
from anchorjax.detectors.pyramid import Pyramid
from anchorjax.detectors.ssd import Ssd
from anchorjax.detectors.tiled import Tiled
from anchorjax.frameworks.common.framework import Result
from anchorjax.ssd.parameters import Parameters


def ssd(name: str, stock: Parameters, kind: type[Ssd] = Ssd) -> Ssd:
    """Return a published SSD. Without steps, the strides double from 16."""
    strides = tuple(map(int, stock.steps or (16 << layer for layer in range(len(stock.sizes)))))
    return kind(
        name=name, family=name, resize=Resize("stretch", stock.image_size_wh), strides=strides, stock=stock
    )


RETINANET = Pyramid(
    name="retinanet",
    family="retinanet",
    resize=Resize("short-side", (800, 800), max_size=1333),
    strides=(8, 16, 32, 64, 128),
    base_cells=4,
    octave=3,
)


def adapter(framework: str, families: Mapping[str, Mapping[str, Any]]) -> Callable[[Detector], Detector]:
    """Return a `Framework.adapt`, from the framework's models and the conventions of each."""

    def adapt(detector: Detector) -> Detector:
        if not isinstance(detector, Tiled):
            raise InputError(
                f"{framework} takes sizes and ratios, and {detector.name} has (width, height) anchors"
            )
        if detector.family not in families:
            raise InputError(f"{framework} has no {detector.name}; it has {', '.join(families)}")
        plain = {each.name: each.default for each in fields(detector) if each.metadata.get("convention")}
        return replace(detector, **{**plain, **families[detector.family]})

    return adapt


def training_notes(result: Result, scaling_as: Callable[[list[float]], str] = str) -> tuple[str, ...]:
    """Return what training needs beside the generator; `scaling_as` states a `prior_scaling` as a setting."""
    detector = result.setting.detector
    notes = [f"New anchors need training, with images {detector.resize}; old weights need the old settings."]
    if isinstance(detector, Tiled) and detector.per_cell:
        notes.append("With another number of anchors in a cell, the heads must be built anew.")
    if scaling := result.parameters.get("prior_scaling"):
        notes.append(
            f"These boxes suggest prior_scaling = {scaling} (x, y, w, h), for offsets of unit variance. It "
            f"is optional, and pretrained heads expect their own. To use it: {scaling_as(scaling)}"
        )
    return tuple(notes)


def inverted(scaling: list[float]) -> tuple[float, ...]:
    """Return a `prior_scaling` as the weights that multiply offsets."""
    return tuple(round(1 / value, 2) for value in scaling)
