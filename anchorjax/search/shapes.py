"""The space of free (width, height) anchors, each with a range for its size."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from anchorjax.base.arguments import APART
from anchorjax.ops.geometry import LARGEST_SIDE, SMALLEST_SIDE
from anchorjax.search.objective import shape_ious
from anchorjax.search.space import LANES, Boxes, Sides, cell_counts
from anchorjax.search.summary import pool
lazy from anchorjax.search import kmeans

SCATTER = 0.5


class Shapes(NamedTuple):
    """Anchors that are their own parameters.

    Attributes:
        levels: (k,) the level of each anchor.
        size_ranges: (k, 2) the least and the greatest √(w·h) of each anchor.
        pins: (k, 2) the value of each anchor that may not move, and zeros for the others.
        idle: (k,) whether each anchor is on no head.
        least_sides: (k, 1) the least width and height of each anchor.
        whole: (k,) whether each anchor is rounded to whole pixels.
    """

    levels: Any
    size_ranges: Any
    pins: Any
    idle: Any
    least_sides: Any
    whole: Any

    @classmethod
    def within(
        cls, size_ranges: np.ndarray, counts: Sequence[int], least_sides: np.ndarray, *, whole: bool = False
    ) -> Self:
        """Return `counts` anchors on each level, with a row of `size_ranges` and a least side for each."""
        levels = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        least, k = least_sides[levels, None].clip(SMALLEST_SIDE), len(levels)
        return cls(
            levels,
            size_ranges[levels].clip(least, LARGEST_SIDE),
            np.zeros((k, 2)),
            np.zeros(k, bool),
            least,
            np.full(k, whole),
        )

    @classmethod
    def free(cls, k: int) -> Self:
        """Return `k` anchors of any size."""
        return cls.within(np.array([[0, math.inf]]), [k], np.zeros(1))

    def part(self, slots: np.ndarray) -> Self:
        """Return the space of some of the anchors."""
        return jax.tree.map(lambda field: field[slots], self)

    @property
    def home(self) -> None:
        """Nothing: this space is for the closest match."""

    def suits(self, boxes: Boxes) -> None:
        """Nothing: here the ranges keep anchors on levels that suit them."""

    def anchors(self, parameters: Any) -> Any:
        """Return the parameters."""
        return parameters

    def fixed(self, parameters: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return this space and the parameters."""
        return self, parameters

    def listed(self, parameters: np.ndarray) -> np.ndarray:
        """Return the parameters."""
        return parameters

    def iou(self, sides: Sides, boxes: Boxes) -> Array:
        """Return the shape IoU."""
        return shape_ious(sides, boxes)

    def project(self, parameters: Any) -> Any:
        """Scale each anchor into its range, keeping its shape unless a side would get too short."""
        wh = parameters.clip(self.least_sides, LARGEST_SIDE)
        size = (wh[..., :1] * wh[..., 1:]) ** 0.5
        allowed = size.clip(self.size_ranges[:, :1], self.size_ranges[:, 1:])
        longest = allowed * (allowed / self.least_sides).clip(max=LARGEST_SIDE)
        return (wh * (allowed / size)).clip(self.least_sides, longest) * (self.pins == 0) + self.pins

    def summarize(self, boxes: Boxes) -> tuple[Boxes, ...]:
        """Pool the boxes by size."""
        return pool(boxes, cell_counts(len(self.levels)))

    def starts(self, cells: Boxes, rng: np.random.Generator) -> np.ndarray:
        """Return K-means++ seeds, in range and by area. Iterating them first gains the ascent nothing."""
        uniforms = kmeans.draws(rng, LANES // 2, len(self.levels))
        squares, centres = jax.device_get(kmeans.seeds(cells, uniforms))
        ranked = centres[np.argsort(np.sqrt(squares) @ cells.weights, kind="stable")].astype(float)
        # Restarts tend to agree, and know nothing of the ranges, so each is also tried scattered.
        noise = rng.normal(0, SCATTER, ranked.shape)
        starts = self.admit(np.concatenate([ranked, ranked * np.exp(noise)]))
        return self.project(
            np.concatenate([starts[: len(ranked)], self.lifted(starts[len(ranked) :], noise)])
        )

    def lifted(self, starts: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Raise each side that is on its floor. Anchors in one corner get one gradient, and never part."""
        return starts * np.exp(np.abs(noise) * (starts <= self.least_sides[None]))

    def admit(self, parameters: np.ndarray) -> np.ndarray:
        """Let each pin take the place of the anchor nearest to it, and hand the others out by area.

        A long anchor may be too thin for the level that its area suggests. Then they go by their short sides,
        or stay as they are, whichever distorts them least. There may be axes before the (k, 2).
        """
        free, others = ~self.pins.any(axis=1), parameters
        for pin in self.pins[~free]:
            far = np.arange(count := others.shape[-2]) != _gaps(others, pin).argmin(axis=-1, keepdims=True)
            others = others[far].reshape(*others.shape[:-2], count - 1, 2)
        areas, sides = np.tile(self.pins, (2, *parameters.shape[:-2], 1, 1))
        areas[..., free, :] = by_area(others)
        if np.ptp(self.least_sides) == 0:
            return self.project(areas)
        sides[..., free, :] = by_area(others, others.min(axis=-1))
        orders = np.stack([areas, parameters, sides])
        return self.project(np.choose(self._distortion(orders).argmin(axis=0)[..., None, None], orders))

    def _distortion(self, anchors: np.ndarray) -> np.ndarray:
        """Return how far the ranges move anchors, in logs. YOLOv5 reverses levels that shrink in area."""
        areas = (allowed := self.project(anchors)).prod(axis=-1)
        first, last = (areas[..., self.levels == level].mean(axis=-1) for level in self.levels[[0, -1]])
        return np.where(first <= last, _gaps(allowed, anchors).sum(axis=-1).round(3), np.inf)

    def settle(self, parameters: np.ndarray) -> np.ndarray:
        """Round the anchors within their ranges, move twins apart, and order each level by area."""
        anchors = self.rounded_apart(self.admit(parameters))
        # Rounding and nudging may swap two neighbours; only pins and ranges hold an anchor to its level.
        held = self.pins.any() or self._distortion(by_area(anchors)) > 0
        return by_area(anchors, self.levels * held)

    def rounded_apart(self, wanted: np.ndarray) -> np.ndarray:
        """Round each anchor where it stands, and move any that is the twin of an earlier one."""
        scale, placed = 1.0 if self.whole.all() else 10.0 ** decimals(wanted), self.pins.any(axis=1)
        anchors = np.where(placed[:, None], self.pins, self._rounded(wanted, scale))
        for slot in np.flatnonzero(~placed):
            nudges = _nudges()
            while (_gaps(anchors[placed], anchors[slot]) < math.log(APART)).any():
                anchors[slot] = self._rounded(self.project(wanted * next(nudges)), scale)[slot]
            placed[slot] = True
        return anchors

    def _rounded(self, wh: np.ndarray, scale: float) -> np.ndarray:
        nearest = np.round(wh * scale) / scale
        area = nearest.prod(axis=1, keepdims=True)
        least, most = np.split(self.size_ranges**2, 2, axis=1)
        up, down = np.ceil(wh * scale) / scale, np.floor(wh * scale) / scale
        return np.where(area < least, up, np.where(area > most, down, nearest))


def decimals(anchors_wh: np.ndarray) -> int:
    """Return how many decimals anchors get: two, or enough for three digits of a side under 1."""
    return max(2, 2 - math.floor(math.log10(anchors_wh.min()) + 1e-9))


def by_area(anchors_wh: np.ndarray, *first_by: np.ndarray) -> np.ndarray:
    """Return (..., k, 2) anchors in the order of any keys, and then of their areas."""
    order = np.lexsort((anchors_wh[..., 0], anchors_wh.prod(axis=-1), *first_by))
    return np.take_along_axis(anchors_wh, order[..., None], axis=-2)


def _gaps(anchors_wh: np.ndarray, wh: np.ndarray) -> np.ndarray:
    """Return how far each anchor is from `wh`, in logs, on the side where they differ more."""
    return np.abs(np.log(anchors_wh) - np.log(wh)).max(axis=-1)


def _nudges() -> Iterator[np.ndarray]:
    """Yield factors for (w, h) on ever wider rings around (1, 1)."""
    for ring in range(1, 1000):
        steps = range(-ring, ring + 1)
        around = [(x, y) for x in steps for y in steps if max(abs(x), abs(y)) == ring]
        yield from 1.035 ** np.array(sorted(around, key=lambda step: abs(step[0]) + abs(step[1])))
