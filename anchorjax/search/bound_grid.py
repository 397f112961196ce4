"""Spread boxes over the nodes of a grid in (log w, log h), at a cost to the score that is bounded.

docs/ceiling.md gives the argument.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from anchorjax.search.points import Points

# Away from its two ridges, IoU's second derivative along log w or log h is at least -BEND.
BEND = 1 / 27

_SAMPLE = 1 << 15


class _Axis(NamedTuple):
    lines: np.ndarray  # (L,) rising, from the least value to the greatest
    strip: np.ndarray  # (N,) the line at or below each point
    upper: np.ndarray  # (N,) how far each point is towards the next line, from 0 to 1


class NodeGrid:
    """Points shared among the four nodes around them, each in the shares that keep its mean position.

    Attributes:
        nodes: The nodes that got any weight.
    """

    def __init__(self, points: Points, lines: int) -> None:
        self._weights = points.weights
        # Any lines keep the proof, so a sample may choose them.
        sample = np.searchsorted(np.cumsum(points.weights)[:-1], (np.arange(_SAMPLE) + 0.5) / _SAMPLE)
        across, down = self._axes = [_axis(values, _lines(values, sample, lines)) for values in points.logs]
        self._shape = len(across.lines), len(down.lines)
        weights = self._spread(points.weights)
        self._used = np.flatnonzero(weights)
        column, row = np.unravel_index(self._used, self._shape)
        self.nodes = Points(np.stack([across.lines[column], down.lines[row]]), weights[self._used])

    def crossings(self) -> np.ndarray:
        """Return the (2, C) logs of every node, with weight or without."""
        return np.reshape(np.meshgrid(*(axis.lines for axis in self._axes)), (2, -1))

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """Return a value for each point, from one for each node."""
        table = np.zeros(np.prod(self._shape))
        table[self._used] = values
        return np.sum([table[node] * share for node, share in self._corners()], axis=0)

    def average(self, values: np.ndarray) -> np.ndarray:
        """Return a value for each node, from one for each point."""
        return self._spread(self._weights * values)[self._used] / self.nodes.weights

    def loss(self, k: int) -> float:
        """Return the most by which any k anchors can score lower on the nodes than on the points."""
        total = 0.0
        for lines, strip, upper in self._axes:
            width = np.diff(lines)[strip]
            spread = upper * (1 - upper) * width
            bend, ridge = (self._weights * np.minimum(x, 1) for x in (BEND / 2 * spread * width, 2 * spread))
            # An anchor's ridge crosses one strip of each axis, so only k strips can lose by one.
            total += bend.sum() + np.sort(np.bincount(strip, ridge))[-k:].sum()
        return float(total)

    def _spread(self, amounts: np.ndarray) -> np.ndarray:
        size = math.prod(self._shape)
        return np.sum([np.bincount(node, share * amounts, size) for node, share in self._corners()], axis=0)

    def _corners(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        across, down = self._axes
        first = across.strip * self._shape[1] + down.strip
        return (
            (first + column * self._shape[1] + row, x * y)
            for column, x in enumerate((1 - across.upper, across.upper))
            for row, y in enumerate((1 - down.upper, down.upper))
        )


def _axis(values: np.ndarray, lines: np.ndarray) -> _Axis:
    strip = np.minimum(np.searchsorted(lines, values, "right"), len(lines) - 1) - 1
    return _Axis(lines, strip, (values - lines[strip]) / np.diff(lines)[strip])


def _lines(values: np.ndarray, sample: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` of the values, with the two ends, by halving the strips that would lose most."""
    lines = np.array([values.min(), values.max() + (np.ptp(values) == 0)])
    rising, copies = np.unique(values[sample], return_counts=True)
    while len(lines) < count:
        _, strip, upper = _axis(rising, lines)
        each = copies * upper * (1 - upper) * np.diff(lines)[strip]
        losses = np.bincount(strip, each)
        worst = np.argsort(-losses)[: min(len(lines) // 4 + 1, count - len(lines), np.count_nonzero(losses))]
        middles = np.searchsorted(np.cumsum(each), (np.cumsum(losses) - losses / 2)[worst])
        if len(more := np.union1d(lines, rising.take(middles, mode="clip"))) == len(lines):
            break
        lines = more
    return lines
