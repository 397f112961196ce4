"""Pool any number of boxes into a fixed number of weighted cells, so that no search depends on N.

Sizes are binned on a fine grid in (log w, log h), and the occupied bins are put in Z order. Runs of that
order are the nodes of a k-d tree, and the cells are the leaves that remain after splitting the nodes with the
most weight × extent. So cells are small where boxes are dense, and an outlier coarsens none of them.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from anchorjax.base.arguments import as_sizes, as_weights, as_whole
from anchorjax.ops.geometry import LARGEST_SIDE, SMALLEST_SIDE
from anchorjax.search.space import Boxes

_BINS_PER_E = 184  # Bins are 0.5% wide.
_BIN_BITS = 14
_CHUNK = 1 << 19
_JITTERED_CELLS = 1 << 14
_GOLDEN = (5**0.5 - 1) / 2

_EVERY_OTHER_BIT = reduce(np.add.outer, [np.int64([0, 4**bit]) for bit in range(_BIN_BITS)[::-1]]).ravel()


class Summary(NamedTuple):
    """Weighted cells that stand for a set of boxes.

    Attributes:
        wh: (cells, 2) the geometric mean size of each cell's boxes.
        weights: (cells,) each cell's share of the boxes. They sum to 1; cells that are not needed have 0.
    """

    wh: np.ndarray
    weights: np.ndarray


class _Bins(NamedTuple):
    keys: np.ndarray  # (B,) rising
    sums: np.ndarray  # (3, B) weight, weight × log w and weight × log h


def summarize(wh: object, weights: object = None, *, cells: int = 8192) -> Summary:
    """Pool (N, 2) sizes into `cells` weighted cells, in memory that does not grow with N.

    `soft_objective` on the cells is close to its value on the boxes, and its shapes never change.

    >>> summary = summarize([[10, 20], [10, 20], [10, 20], [40, 30]], cells=3)
    >>> summary.weights.tolist()
    [0.75, 0.25, 0.0]
    """
    sizes = as_sizes(wh, "wh")
    boxes = Boxes(sizes[:, 0], sizes[:, 1], as_weights(weights, len(sizes)))
    (pooled,) = pool(boxes, [as_whole(cells, "cells", 1, 1 << 24)])
    return Summary(np.stack([pooled.w, pooled.h], axis=1), pooled.weights)


def pool(boxes: Boxes, counts: Sequence[int]) -> tuple[Boxes, ...]:
    """Return one summary of the boxes for each number of cells."""
    bins = reduce(
        lambda old, new: _merge(*map(np.hstack, zip(old, new, strict=True))), map(_bin, boxes.chunks(_CHUNK))
    )
    cuts = _rank_cuts(bins, max(counts) - 1)
    return tuple(_cells(bins, cuts[: count - 1], count) for count in counts)


def jitter(cells: Boxes, reach: float, centre: float = 1) -> Boxes:
    """Return copies of the cells, scaled by factors that cover U(centre - reach, centre + reach) evenly."""
    used = np.flatnonzero(cells.weights)
    copies = max(min(_JITTERED_CELLS // len(used), 256), 2)
    factors = scale_factors(len(used), copies, reach).ravel() + centre - 1
    return cells.take(used.repeat(copies)).scaled(factors, factors)


def scale_factors(boxes: int, copies: int, reach: float) -> np.ndarray:
    """Return (boxes, copies) factors, each row spread evenly over U(1 - reach, 1 + reach)."""
    # Neighbouring rows differ, so that together they leave no gaps.
    offsets = (np.arange(boxes) * _GOLDEN + 0.5) % 1
    return 1 + reach * (2 * (np.arange(copies) + offsets[:, None]) / copies - 1)


def size_keys(boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """Return each box's bin, as its place in the Z order, and the (2, N) logs of its sides."""
    with np.errstate(over="ignore"):
        sides = np.array([boxes.w, boxes.h], dtype=np.float32)
    logs = np.log(sides.clip(SMALLEST_SIDE, LARGEST_SIDE, out=sides), out=sides)
    across, down = _EVERY_OTHER_BIT.take((logs * _BINS_PER_E + 2 ** (_BIN_BITS - 1)).astype(np.intp))
    return across << 1 | down, logs


def _bin(boxes: Boxes) -> _Bins:
    keys, logs = size_keys(boxes)
    if boxes.weights is None:
        return _merge(keys, [np.ones(len(keys), np.float32), *logs])
    used = np.flatnonzero(boxes.weights)
    weights = boxes.weights[used].astype(float)
    return _merge(keys[used], [weights, *(logs[:, used] * weights)])


def _merge(keys: np.ndarray, sums: Sequence[np.ndarray] | np.ndarray) -> _Bins:
    # Sorting keys with their index in the low bits is several times as fast as argsort.
    packed = np.sort(keys << 32 | np.arange(len(keys)))
    keys, order = packed >> 32, packed & 0xFFFFFFFF
    is_first = np.diff(keys, prepend=-1) > 0
    bin_of = np.cumsum(is_first) - 1
    return _Bins(keys.compress(is_first), np.stack([np.bincount(bin_of, row.take(order)) for row in sums]))


def _rank_cuts(bins: _Bins, most: int) -> np.ndarray:
    """Return the places at which to cut the run of bins, best first. Each splits one node of the tree."""
    keys = bins.keys
    height = np.frexp(keys[1:] ^ keys[:-1])[1]
    node = keys[1:] >> height
    below = np.concatenate([[0], np.cumsum(bins.sums[0])])
    weight = below[np.searchsorted(keys, node + 1 << height)] - below[np.searchsorted(keys, node << height)]
    loss = -weight * np.exp2(height / 2)
    best = np.argpartition(loss, most)[:most] if len(loss) > most else np.arange(len(loss))
    return best[np.lexsort((best, loss[best]))] + 1


def _cells(bins: _Bins, cuts: np.ndarray, count: int) -> Boxes:
    weights, *logs = np.add.reduceat(bins.sums, np.concatenate([[0], np.sort(cuts)]), axis=1)
    w, h = (np.resize(np.exp(log / weights), count).astype(np.float32) for log in logs)
    return Boxes(w, h, np.pad(weights / weights.sum(), (0, count - len(weights))).astype(np.float32))
