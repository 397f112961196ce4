"""The space of free (width, height) anchors, each with a range for its size."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from anchorjax.geometry import LARGEST_SIDE, SMALLEST_SIDE
from anchorjax.search import kmeans
from anchorjax.search.objective import shape_ious
from anchorjax.search.space import LANES, Boxes, cell_counts
from anchorjax.search.summary import pool

_APART = 1.021  # Two anchors differ by 2% on some side, whichever of them is the measure.
_SCATTER = 0.5
_START_RULE = kmeans.Rule("iou", "median", max_iterations=8, tolerance=0.0)  # The ascent does the rest.


class Shapes(NamedTuple):
    """Anchors that are their own parameters.

    Attributes:
        levels: (k,) the level of each anchor.
        size_ranges: (k, 2) the least and the greatest √(w·h) of each anchor.
        least_side: No side is shorter.
    """

    levels: Any
    size_ranges: Any
    least_side: Any

    @classmethod
    def within(cls, size_ranges: np.ndarray, counts: Sequence[int], *, least_side: float) -> Self:
        """Return `counts` anchors on each level, with a row of `size_ranges` for each level."""
        levels = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        least_side = max(least_side, SMALLEST_SIDE)
        return cls(levels, size_ranges[levels].clip(least_side, LARGEST_SIDE), np.float64(least_side))

    @classmethod
    def free(cls, k: int) -> Self:
        """Return `k` anchors of any size."""
        return cls.within(np.array([[0, math.inf]]), [k], least_side=0)

    def anchors(self, parameters: Any) -> Any:
        """Return the parameters."""
        return parameters

    def iou(self, parameters: Array, boxes: Boxes) -> Array:
        """Return the shape IoU."""
        return shape_ious(parameters, boxes)

    def project(self, parameters: Any) -> Any:
        """Scale each anchor into its range, keeping its shape unless a side would get too short."""
        wh = parameters.clip(self.least_side, LARGEST_SIDE)
        size = (wh[:, :1] * wh[:, 1:]) ** 0.5
        allowed = size.clip(self.size_ranges[:, :1], self.size_ranges[:, 1:])
        return (wh * (allowed / size)).clip(
            self.least_side, allowed * (allowed / self.least_side).clip(max=1e18)
        )

    def summarize(self, boxes: Boxes) -> tuple[Boxes, ...]:
        """Pool the boxes by size."""
        return pool(boxes, cell_counts(len(self.levels)))

    def starts(self, cells: Boxes, rng: np.random.Generator) -> np.ndarray:
        """Return K-means++ clusters, handed to the levels by area and brought into range."""
        uniforms = kmeans.draws(rng, LANES, len(self.levels))
        found = jax.device_get(kmeans.cluster(cells, kmeans.ranks(cells), uniforms, _START_RULE))
        ranked = found.centres_wh[np.argsort(found.loss, kind="stable")].astype(float)
        # Restarts tend to agree, and know nothing of the ranges, so the worse half is scattered.
        ranked[LANES // 2 :] *= np.exp(rng.normal(0, _SCATTER, ranked[LANES // 2 :].shape))
        return np.stack([self.project(_by_area(centres)) for centres in ranked])

    def settle(self, parameters: np.ndarray) -> np.ndarray:
        """Round the anchors within their ranges, move twins apart, and order them by area.

        The ranges rise with the level, so anchors that are within range stay so when they are sorted.
        """
        wanted = self.project(_by_area(parameters))
        scale = 10.0 ** decimals(wanted)
        anchors = self._rounded(wanted, scale)
        for slot in range(1, len(anchors)):
            nudges = _nudges()
            while (np.abs(np.log(anchors[:slot] / anchors[slot])).max(axis=1) < math.log(_APART)).any():
                anchors[slot] = self._rounded(self.project(wanted * next(nudges)), scale)[slot]
        return _by_area(anchors)

    def _rounded(self, wh: np.ndarray, scale: float) -> np.ndarray:
        nearest = np.round(wh * scale) / scale
        area = nearest.prod(axis=1, keepdims=True)
        least, most = np.split(self.size_ranges**2, 2, axis=1)
        up, down = np.ceil(wh * scale) / scale, np.floor(wh * scale) / scale
        return np.where(area < least, up, np.where(area > most, down, nearest))


def decimals(anchors_wh: np.ndarray) -> int:
    """Return how many decimals anchors get: two, or enough for three digits of a side under 1."""
    return max(2, 2 - math.floor(math.log10(anchors_wh.min()) + 1e-9))


def _by_area(wh: np.ndarray) -> np.ndarray:
    return wh[np.lexsort((wh[:, 0], wh.prod(axis=1)))]


def _nudges() -> Iterator[np.ndarray]:
    """Yield factors for (w, h) on ever wider rings around (1, 1)."""
    for ring in range(1, 1000):
        steps = range(-ring, ring + 1)
        around = [(x, y) for x in steps for y in steps if max(abs(x), abs(y)) == ring]
        yield from 1.035 ** np.array(sorted(around, key=lambda step: abs(step[0]) + abs(step[1])))
