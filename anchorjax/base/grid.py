"""Where a level's anchors sit. Plain data, which needs no JAX."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from anchorjax.base.errors import InputError

MOST_CELLS = 2**26  # On one level. An 8K image at stride 1 has half as many.


class Grid(NamedTuple):
    """The cells of one level. Cell c has its anchors at (c + offset) × stride, in input pixels.

    Attributes:
        shape_wh: Columns and rows.
        stride_xy: Pixels from one cell to the next, across and down.
        offset: Where the anchors sit in a cell: 0 is its top left corner, 0.5 its middle.
    """

    shape_wh: tuple[int, int]
    stride_xy: tuple[float, float]
    offset: float


def make_grid(shape_wh: Sequence[float], stride_xy: Sequence[float], offset: float) -> Grid:
    """Return a hashable `Grid` with enough whole cells to cover `shape_wh`."""
    columns, rows = (int(np.ceil(side)) for side in shape_wh)
    if columns * rows > MOST_CELLS:
        raise InputError(f"a level can have at most {MOST_CELLS:,} cells; got {columns}x{rows}")
    return Grid((columns, rows), (float(stride_xy[0]), float(stride_xy[1])), float(offset))


def positive_numbers(values: Any, name: str, *, lengths: Sequence[int] | None = None) -> tuple[float, ...]:
    """Return one number, or a flat list of them, as a tuple, once all are known to be finite and above 0."""
    try:
        array = np.array(values, dtype=float, ndmin=1)
    except TypeError, ValueError:
        raise InputError(f"{name} must be plain numbers; got {values!r}") from None
    if array.ndim != 1 or not np.all(np.isfinite(array) & (array > 0)):
        raise InputError(f"{name} must be a flat list of numbers above 0; got {values!r}")
    if lengths is not None and len(array) not in lengths:
        counts = " or ".join(map(str, sorted(set(lengths))))
        raise InputError(f"{name} must hold {counts} numbers; got {values!r}")
    return tuple(array.tolist())


def positive_pair(values: Any, name: str) -> tuple[float, float]:
    """Return (x, y) from a pair, or from one number that serves both axes."""
    numbers = positive_numbers(values, name, lengths=(1, 2))
    return numbers[0], numbers[-1]
