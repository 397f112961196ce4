"""The settings of a feature pyramid's anchors, and the stock ones. Plain data, which needs no JAX."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from anchorjax.base.errors import InputError, require_choice
from anchorjax.base.grid import Grid, make_grid, positive_numbers
from anchorjax.base.resize import Size, parse_size

STYLES = ("torchvision", "detectron2", "mmdetection")
MODELS = ("retinanet", "faster-rcnn")


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """The settings of an anchor generator. Hashable, so it can be static under `jit`.

    Lists are taken for tuples. Vary a preset with `replace`.

    Attributes:
        strides: Each level's nominal pixels from cell to cell.
        sizes: Each level's √(w·h) in pixels: a list of them, or one. MMDetection's are stride × scale.
        ratios: Each level's height ÷ width; or one flat list, which all levels share.
        style: Whose order, rounding and strides: `"torchvision"`, `"detectron2"` or `"mmdetection"`.
        offset: Where the anchors sit in a cell: Detectron2's `OFFSET` and MMDetection's `center_offset`.
        size_divisor: The input is padded to a multiple of this.
    """

    strides: tuple[float, ...]
    sizes: tuple[tuple[float, ...], ...]
    ratios: tuple[tuple[float, ...], ...] = ((0.5, 1.0, 2.0),)
    style: str = "torchvision"
    offset: float = 0.0
    size_divisor: int = 32

    def __post_init__(self) -> None:
        require_choice("style", self.style, STYLES)
        positive_numbers(self.size_divisor, "size_divisor", lengths=[1])
        strides = positive_numbers(self.strides, "strides")
        flat = not any(map(np.iterable, self.ratios))
        ratios = [self.ratios] if flat else self.ratios
        object.__setattr__(self, "strides", strides)
        object.__setattr__(self, "sizes", _by_level(self.sizes, "sizes", len(strides)))
        object.__setattr__(self, "ratios", _by_level(ratios, "ratios", len(strides)))

    def grids(self, size: Size, feature_shapes_wh: Any = None) -> tuple[Grid, ...]:
        """Return each level's shape, stride and offset for an input of this size, before its padding.

        A level has ⌈padded input ÷ stride⌉ cells, unless `feature_shapes_wh` gives its columns and rows.
        torchvision then takes ⌊padded input ÷ cells⌋ for the stride.

        >>> [grid.stride_xy[0] for grid in preset("retinanet").grids(800)]
        [8.0, 16.0, 32.0, 61.0, 114.0]
        """
        padded = np.array([math.ceil(side / self.size_divisor) for side in parse_size(size)])
        padded = padded * self.size_divisor
        strides = np.transpose([self.strides] * 2)
        shapes = np.ceil(padded / strides)
        if feature_shapes_wh is not None:
            shapes = np.array([parse_size(shape, "a feature shape") for shape in feature_shapes_wh])
            if len(shapes) != len(strides):
                raise InputError(f"feature_shapes_wh must have {len(strides)} entries; got {len(shapes)}")
        if self.style == "torchvision":
            strides = padded // shapes
        return tuple(make_grid(*level, self.offset) for level in zip(shapes, strides, strict=True))

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some settings changed."""
        return replace(self, **changes)


def _by_level(rows: Any, name: str, levels: int) -> tuple[tuple[float, ...], ...]:
    """Return one tuple for each level. A single one serves them all."""
    tidy = tuple(positive_numbers(row, f"a level's {name}") for row in rows) if np.iterable(rows) else ()
    if not levels or len(tidy) not in (1, levels) or not all(tidy):
        raise InputError(f"{name} must have one entry for each of the {levels} strides, or one; got {rows!r}")
    return tidy * (levels // len(tidy))


def preset(model: str, style: str = "torchvision") -> Parameters:
    """Return the stock settings of `"retinanet"` or `"faster-rcnn"` (with FPN) in one framework.

    >>> preset("retinanet").sizes[0], preset("faster-rcnn").strides
    ((32.0, 40.0, 50.0), (4.0, 8.0, 16.0, 32.0, 64.0))
    """
    require_choice("the pyramid preset", model, MODELS)
    bases = (32, 64, 128, 256, 512)
    if model == "faster-rcnn":
        return Parameters(strides=(4, 8, 16, 32, 64), sizes=tuple((base,) for base in bases), style=style)
    tidy = math.floor if style == "torchvision" else float
    sizes = tuple(tuple(tidy(base * 2 ** (third / 3)) for third in range(3)) for base in bases)
    return Parameters(strides=(8, 16, 32, 64, 128), sizes=sizes, style=style)
