"""Fit one number of anchors after another, each from the last, in arrays of one shape."""

from collections.abc import Sequence

import numpy as np

from anchorjax.ops.geometry import LARGEST_SIDE, SMALLEST_SIDE
from anchorjax.search.ascent import Schedule, ascend
from anchorjax.search.objective import Goal
from anchorjax.search.points import Points
from anchorjax.search.shapes import SCATTER, Shapes
from anchorjax.search.space import LANES, Boxes, cell_counts
from anchorjax.search.summary import pool

_NOWHERE = (SMALLEST_SIDE, LARGEST_SIDE)  # An anchor that matches no box.


# A plan maps a number of starts to their schedule. The fewer they are, the more cells each one sees.
Plan = dict[int, Schedule]

_POLISH = Schedule(10, temperatures=(0.003, 0.001), rates=(0.012, 0.003))
_FEW = {8: Schedule(20, temperatures=(0.015, 0.003), rates=(0.2, 0.015)), 1: _POLISH}
_MANY = {
    16: Schedule(20, temperatures=(0.012, 0.004), rates=(0.12, 0.04)),
    8: Schedule(10, temperatures=(0.005, 0.004), rates=(0.05, 0.03)),
    4: Schedule(20, temperatures=(0.004, 0.002), rates=(0.04, 0.01)),
    1: _POLISH,
}
_LEAP = {
    32: Schedule(30, temperatures=(0.03, 0.005), rates=(0.15, 0.02)),
    8: Schedule(40, temperatures=(0.008, 0.003), rates=(0.04, 0.008)),
    1: _POLISH._replace(steps=20),
}
_ROUGH = {4: Schedule(10, temperatures=(0.01, 0.003), rates=(0.12, 0.02))}
_MOST_FEW = 4
_DRAWS = 4


def _padded_space(space: Shapes, slots: int) -> Shapes:
    """Return the space with `slots` anchors: the spare ones are on no level, and pinned out of reach."""
    k = len(space.levels)
    wide, spare = space.part(np.arange(slots).clip(max=k - 1)), np.arange(slots) >= k
    return wide._replace(
        levels=np.where(spare, np.int32(-1), wide.levels), pins=np.where(spare[:, None], _NOWHERE, wide.pins)
    )


def _padded(anchors: np.ndarray, slots: int) -> np.ndarray:
    """Return (..., k, 2) anchors as parameters of the padded space."""
    spare = np.broadcast_to(_NOWHERE, (*anchors.shape[:-2], slots - anchors.shape[-2], 2))
    return np.concatenate([anchors, spare], axis=-2)


def candidate(space: Shapes, anchors: np.ndarray, slots: int) -> tuple[Shapes, np.ndarray]:
    """Return a space and its anchors, both padded."""
    return _padded_space(space, slots), _padded(anchors, slots)


class IncrementalSearch:
    """A search on one set of boxes that adds anchors to those that it found last.

    A `rough` one takes a fraction of the steps, and ends a few tenths of a point lower.
    """

    def __init__(
        self, boxes: Boxes, goal: Goal, slots: int, rng: np.random.Generator, *, rough: bool = False
    ) -> None:
        self._goal, self._slots, self._rng, self._rough = goal, slots, rng, rough
        lane, starts = cell_counts(slots)[0] // 2, (1, 4, 8, 16, 32)
        self._cells = dict(zip(starts, pool(boxes, [lane * LANES // n for n in starts]), strict=True))
        self._anchors = np.empty((0, 2))

    def climb(self, space: Shapes, hints: Sequence[np.ndarray] = ()) -> np.ndarray:
        """Return the anchors of a space that has more of them than the last. `hints` are more starts."""
        k, wide = len(space.levels), _padded_space(space, self._slots)
        plan = self._plan(k)
        starts = [*hints, *self._starts(k, max(plan) - len(hints))]
        found = _padded(self._admitted(space, np.stack(starts)), self._slots)
        for count, schedule in plan.items():
            found = ascend(wide, self._goal, found[:count], self._cells[count], schedule).parameters
        self._anchors = space.settle(found[0, :k])
        return self._anchors

    def _admitted(self, space: Shapes, starts: np.ndarray) -> np.ndarray:
        """Return the starts within range, with every other one lifted off the floors."""
        starts = space.admit(starts)
        if (starts <= space.least_sides[None]).any():
            starts[1::2] = space.lifted(starts[1::2], self._rng.normal(0, SCATTER, starts[1::2].shape))
        return space.project(starts)

    def _plan(self, k: int) -> Plan:
        if k > len(self._anchors) + 1:
            return _FEW if self._rough else _LEAP
        return _ROUGH if self._rough else _FEW if k <= _MOST_FEW else _MANY

    def _starts(self, k: int, count: int) -> np.ndarray:
        """Keep the last anchors, or all but a few, and draw the others as greedy K-means++ does."""
        cells, rng, old = self._cells[LANES // 2], self._rng, self._anchors
        points = Points(np.log([cells.w, cells.h]), cells.weights)
        options = np.vstack([old, np.stack([cells.w, cells.h], axis=1)])
        distances = 1 - points.ious(np.log(options).T)
        kept = (len(old) - np.arange(count) // 2).clip(min=0)
        chosen, nearest = np.zeros((count, k), int), np.ones((count, len(cells.w)), np.float32)
        chosen[:, : len(old)] = rng.random((count, len(old))).argsort(axis=1)
        for slot in range(k):
            if slot >= kept.min():
                below = np.cumsum(cells.weights * (nearest**2 + 1e-12), axis=1)[:, None]
                drawn = len(old) + (below >= rng.random((count, _DRAWS, 1)) * below[..., -1:]).argmax(axis=2)
                best = (np.minimum(distances[drawn], nearest[:, None]) @ cells.weights).argmin(axis=1)
                chosen[:, slot] = np.where(slot < kept, chosen[:, slot], drawn[np.arange(count), best])
            nearest = np.minimum(nearest, distances[chosen[:, slot]])
        return options[chosen]


def extended(space: Shapes, anchors: np.ndarray) -> np.ndarray:
    """Return fewer anchors unchanged, with neighbours on each level to make up the space's number."""
    old = anchors.reshape(len(np.unique(space.levels)), -1, 2)
    share = len(space.levels) // len(old)
    pins = np.pad(old, ((0, 0), (0, share - old.shape[1]), (0, 0))).reshape(-1, 2)
    return space._replace(pins=pins).settle(old[:, np.arange(share) % old.shape[1]].reshape(-1, 2))
