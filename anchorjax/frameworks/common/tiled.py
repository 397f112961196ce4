"""What the frameworks of SSD, RetinaNet and Faster R-CNN share: the published models, and their numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.detectors.base import Detector
from anchorjax.detectors.pyramid import Pyramid
from anchorjax.detectors.ssd import Ssd
from anchorjax.detectors.tiled import Tiled
from anchorjax.frameworks.common.framework import Result, retrain_note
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
OCTAVES: dict[str, Any] = {
    "scales_on_strides": True,
    "one_scale": True,
}  # One scale and its steps set all sizes.


def adapter(framework: str, families: Mapping[str, Mapping[str, Any]]) -> Callable[[Detector], Detector]:
    """Return a `Framework.adapt`, from the framework's models and what it sets in each.

    Its own resize and scales take the place of stock ones only, and never of those that a user gave.
    """

    def adapt(detector: Detector) -> Detector:
        if not isinstance(detector, Tiled):
            raise InputError(
                f"{framework} takes sizes and ratios, and {detector.name} has (width, height) anchors"
            )
        if detector.framework == framework:
            return detector
        if detector.config:
            raise InputError(
                f"{detector.config} is a config of {detector.framework}, so its fit has that framework's "
                f"parameters. Leave out --format, or name a preset for {framework} with --model"
            )
        if detector.family not in families:
            raise InputError(
                f"{framework} has no {detector.name}; it has {', '.join(families)}. Give --model one of "
                "those or your config, or leave out --format"
            )
        plain: dict[str, Any] = {
            each.name: each.default for each in fields(detector) if each.metadata.get("convention")
        }
        theirs = dict(families[detector.family])
        if detector.resize != RETINANET.resize:
            theirs.pop("resize", None)
        if detector.sizes or detector.scales:
            theirs.pop("scales", None)
        return replace(detector, **plain | theirs)

    return adapt


def training_notes(result: Result, scaling_as: Callable[[list[float]], str] = str) -> tuple[str, ...]:
    """Return what training needs beside the generator; `scaling_as` states a `prior_scaling` as a setting."""
    detector = result.setting.detector
    notes = [retrain_note(detector)]
    if isinstance(detector, Tiled) and detector.per_cell:
        notes.append("With another number of anchors in a cell, the heads must be built anew.")
    if scaling := result.parameters.get("prior_scaling"):
        notes.append(
            f"These boxes suggest prior_scaling = {scaling} (x, y, w, h), for offsets of unit variance. It "
            f"is optional, and pretrained heads expect their own. To use it: {scaling_as(scaling)}"
        )
    return tuple(notes)


def by_level(ratios: list[Any]) -> list[list[float]]:
    """Return a result's ratios in groups: one for each level, or one that they share."""
    return ratios if isinstance(ratios[0], list) else [ratios]


def shared(ratios: list[Any], framework: str) -> list[float]:
    """Return a result's ratios for a framework that has one list of them."""
    first, *others = by_level(ratios)
    if others:
        raise InputError(f"{framework} has one list of ratios for all the levels; got {len(ratios)} lists")
    return first


def factored(sizes: list[list[float]], bases: Sequence[float]) -> tuple[list[float], list[float]]:
    """Return a base for each level and the scales that give its sizes. The `bases` stay if they can.

    >>> factored([[16, 24], [32, 48]], [8, 16]), factored([[16, 24], [40, 60]], [8, 16])
    (([8, 16], [2.0, 3.0]), ([16, 40], [1.0, 1.5]))
    """
    for each in (list(bases), [row[0] for row in sizes]):
        scales = [float(f"{size / each[0]:.7g}") for size in sizes[0]]
        if len(set(map(len, sizes))) == 1 and np.allclose(np.outer(each, scales), sizes, rtol=1e-5):
            return each, scales
    raise InputError("this framework shares its scales among the levels, and these sizes share none")


def one_scale(settings: dict[str, Any], framework: str) -> float:
    """Return the least size in cells, for a framework in which that sets all the sizes."""
    bases, scales = factored(settings["sizes"], settings["strides"])
    if bases != settings["strides"] or not np.allclose(np.diff(np.log2(scales)), 1 / len(scales), rtol=1e-3):
        raise InputError(f"{framework} takes one scale, which sets all the sizes: give that with --scales")
    return scales[0]


def levels_of(strides: list[int], framework: str) -> list[int]:
    """Return the number of each level, for a framework in which level p has the stride 2 ** p."""
    levels = [strides[0].bit_length() - 1 + level for level in range(len(strides))]
    if strides != [1 << level for level in levels]:
        raise InputError(
            f"the levels of {framework} have strides that double from a power of two; got {strides}"
        )
    return levels


def size_bounds(sizes: list[list[float]]) -> dict[str, Any]:
    """Return an SSD's sizes as Caffe's two lists. A layer with one square has no greatest size."""
    return {"min_sizes": [row[0] for row in sizes], "max_sizes": [row[1] if row[1:] else [] for row in sizes]}


def caffe_sizes(side: float, first: int, low: int, high: int, layers: int) -> list[tuple[float, float]]:
    """Return each layer's least and greatest size, from Caffe's bounds in percent of the input's side."""
    if layers < 3 or (step := (high - low) // (layers - 2)) < 1:
        raise InputError("a range of sizes needs three or more layers, and bounds that rise")
    return list(pairwise(side * percent / 100 for percent in (first, *range(low, low + step * layers, step))))


def inverted(scaling: list[float]) -> tuple[float, ...]:
    """Return a `prior_scaling` as the weights that multiply offsets."""
    return tuple(round(1 / value, 2) for value in scaling)
