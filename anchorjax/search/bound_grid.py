"""Spread boxes over the nodes of a grid in (log w, log h), at a cost to the score that is bounded.

docs/ceiling.md gives the argument.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from anchorjax.search.points import Points, typical_logs
from anchorjax.search.sampling import thinned
from anchorjax.search.space import Boxes

# Away from its two ridges, IoU's second derivative along log w or log h is at least -BEND.
BEND = 1 / 27

_SAMPLE = 1 << 15


Lines = list[np.ndarray]  # For log w and for log h: rising, from the least value to the greatest.


class _Axis(NamedTuple):
    lines: np.ndarray
    strip: np.ndarray  # (N,) the line at or below each point
    upper: np.ndarray  # (N,) how far each point is towards the next line, from 0 to 1


def choose_lines(points: Points, count: int) -> Lines:
    """Return up to `count` lines on each axis. Any lines keep the proof, so a sample chooses them."""
    sample = np.searchsorted(np.cumsum(points.weights)[:-1], (np.arange(_SAMPLE) + 0.5) / _SAMPLE)
    return [_lines(values, sample, count) for values in points.logs]


def condense(boxes: Boxes, count: int, k: int) -> tuple[Points, float]:
    """Spread any number of boxes over a grid of `count` lines, in bounded memory.

    Returns:
        The nodes, and the most by which any k anchors can score lower on them than on the boxes.
    """
    sample = thinned(boxes)
    origin = typical_logs(sample.w, sample.h)
    logs, shares = Points.of(sample, origin)
    w, h = [np.array([side.min(), side.max()]) for side in (boxes.w, boxes.h)]
    ends = Points.of(Boxes(w, h), origin).logs
    lines = choose_lines(Points(np.hstack([logs, ends]), np.append(shares, [0, 0])), count)
    table, losses = np.zeros(math.prod(map(len, lines))), np.zeros((2, 2, count))
    for chunk in boxes.chunks():
        if weight := chunk.total_weight():
            grid = NodeGrid(Points.of(chunk, origin), lines)
            table += weight * grid.table
            losses += weight * grid.losses(count)
    bends, ridges = losses / (total := table.sum())
    # An anchor's ridge crosses one strip of each axis, so only k strips can lose by one.
    return _nodes(lines, table / total), float(bends.sum() + np.sort(ridges)[:, -k:].sum())


def _nodes(lines: Lines, table: np.ndarray) -> Points:
    column, row = np.divmod(used := np.flatnonzero(table), len(lines[1]))
    return Points(np.stack([lines[0][column], lines[1][row]]), table[used])


class NodeGrid:
    """Points shared among the four nodes around them, each in the shares that keep its mean position.

    Attributes:
        table: The weight of every node, column by column.
    """

    def __init__(self, points: Points, lines: Lines) -> None:
        self._weights = points.weights
        self._axes = list(map(_axis, points.logs, lines, strict=True))
        self.table = self._spread(points.weights)

    @property
    def _lines(self) -> Lines:
        return [axis.lines for axis in self._axes]

    @cached_property
    def nodes(self) -> Points:
        """The nodes that got any weight."""
        return _nodes(self._lines, self.table)

    def crossings(self) -> np.ndarray:
        """Return the (2, C) logs of every node, with weight or without."""
        return np.reshape(np.meshgrid(*self._lines), (2, -1))

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """Return a value for each point, from one for each node."""
        table = np.zeros_like(self.table)
        table[self.table > 0] = values
        return np.sum([table[node] * share for node, share in self._corners()], axis=0)

    def average(self, values: np.ndarray) -> np.ndarray:
        """Return a value for each node, from one for each point."""
        return self._spread(self._weights * values)[self.table > 0] / self.nodes.weights

    def losses(self, strips: int) -> np.ndarray:
        """Return the most that each strip can lose: (by bend or by ridge, axis, strip)."""
        losses = np.zeros((2, 2, strips))
        for axis, (lines, strip, upper) in enumerate(self._axes):
            width = np.diff(lines)[strip]
            spread = upper * (1 - upper) * width
            for kind, loss in enumerate((BEND / 2 * spread * width, 2 * spread)):
                losses[kind, axis] = np.bincount(strip, self._weights * np.minimum(loss, 1), strips)
        return losses

    def _spread(self, amounts: np.ndarray) -> np.ndarray:
        size = math.prod(map(len, self._lines))
        return np.sum([np.bincount(node, share * amounts, size) for node, share in self._corners()], axis=0)

    def _corners(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        across, down = self._axes
        first = across.strip * len(down.lines) + down.strip
        return (
            (first + column * len(down.lines) + row, x * y)
            for column, x in enumerate((1 - across.upper, across.upper))
            for row, y in enumerate((1 - down.upper, down.upper))
        )


def _axis(values: np.ndarray, lines: np.ndarray) -> _Axis:
    strip = np.searchsorted(lines[1:-1], values, "right")
    return _Axis(lines, strip, ((values - lines[strip]) / np.diff(lines)[strip]).clip(0, 1))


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
