"""The space of a pretrained YOLO's anchors: each stays where it is, unless a move pays."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from anchorjax.ops.geometry import LARGEST_SIDE
from anchorjax.search.objective import shape_ious
from anchorjax.search.shapes import Shapes, by_area
from anchorjax.search.space import LANES, Boxes, Sides
from anchorjax.search.training import ENOUGH, learned, suitability

_STEP = 1.12  # From one lifted anchor to the next, so that they stay distinct.


def usual_anchors(strides: Sequence[int], counts: Sequence[int]) -> np.ndarray:
    """Return anchors like the stock ones, for a model that has none: of 2.5 to 7 cells."""
    sizes = np.concatenate(
        [stride * np.geomspace(2.5, 7, count) for stride, count in zip(strides, counts, strict=True)]
    )
    stretches = 1.2 ** (-1.0) ** np.arange(len(sizes))
    return np.stack([sizes / stretches, sizes * stretches], axis=1).round()


class Moves(NamedTuple):
    """Anchors that are their own parameters, and keep their levels.

    Attributes:
        shapes: Their levels, pins and rounding.
        strides: (k, 1) the stride of each.
        home: (k, 2) where each is now.
        usual: (k, 2) where a stock model would have it.
        least: (k, 2) the least sides of each.
        most: (k, 2) the greatest.
    """

    shapes: Shapes
    strides: Any
    home: Any
    usual: Any
    least: Any
    most: Any

    @classmethod
    def of(cls, shapes: Shapes, strides: Sequence[int], home: np.ndarray | None, largest: float) -> Self:
        """Return the space around some anchors, or else around the usual ones.

        No side may move to above `largest`, nor on a coarse level to under one cell.
        """
        usual = usual_anchors(strides, np.bincount(shapes.levels).tolist())
        home = np.where(shapes.pins > 0, shapes.pins, usual if home is None else home.clip(1, LARGEST_SIDE))
        cells, pinned = np.array(strides, float)[shapes.levels, None], shapes.pins > 0
        least, most = (
            np.minimum(home, np.where(cells > cells.min(), cells, 1)),
            np.maximum(home, min(largest, LARGEST_SIDE)),
        )
        return cls(shapes, cells, home, usual, np.where(pinned, home, least), np.where(pinned, home, most))

    def lifted(self, floors: np.ndarray) -> Self:
        """Return this space with a least side for each level. One above 0 gives its anchors a new home."""
        least = floors[self.levels, None] * (self.shapes.pins == 0)
        places = np.arange(len(least)) - np.searchsorted(self.levels, self.levels)
        squares = np.ceil(least * _STEP ** places[:, None])
        home = np.where(self.home.min(axis=1, keepdims=True) < least, squares, self.home)
        return self._replace(home=home, least=np.maximum(self.least, least), most=np.maximum(self.most, home))

    @property
    def levels(self) -> Any:
        """The level of each anchor."""
        return self.shapes.levels

    @property
    def idle(self) -> Any:
        """Whether each anchor is on no head."""
        return self.shapes.idle

    def anchors(self, parameters: Any) -> Any:
        """Return the parameters."""
        return parameters

    def fixed(self, parameters: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return this space and the parameters."""
        return self, parameters

    def listed(self, parameters: np.ndarray) -> np.ndarray:
        """Return the parameters."""
        return parameters

    def iou(self, sides: Sides, boxes: Boxes) -> Any:
        """Return the shape IoU."""
        return shape_ious(sides, boxes)

    def suits(self, boxes: Boxes) -> Any:
        """Return how well each anchor's level suits each box."""
        return suitability(boxes.w, boxes.h, self.strides)

    def project(self, parameters: Any) -> Any:
        """Keep each side within its bounds."""
        return parameters.clip(self.least, self.most)

    def admit(self, parameters: np.ndarray) -> np.ndarray:
        """Keep each anchor on its level."""
        return self.project(parameters)

    def summarize(self, boxes: Boxes) -> tuple[Boxes, ...]:
        """Pool the boxes by size."""
        return self.shapes.summarize(boxes)

    def starts(self, cells: Boxes, rng: np.random.Generator) -> np.ndarray:
        """Go on with K-means++ from the anchors as they are: move ever more of them to boxes that lack one.

        Each takes the place that is missed least, on a level that suits its box. Every fourth start first
        puts the coarser levels where a stock model has them.
        """
        wh, suits, lanes = np.stack([cells.w, cells.h], axis=1), self.suits(cells), np.arange(LANES)
        reset = (lanes[:, None, None] % 4 == 3) & (self.strides > self.strides.min())
        starts = self.project(np.where(reset, self.usual, self.home))
        movable = np.tile(self.shapes.pins[:, 0] == 0, (LANES, 1))
        moves = np.ceil(len(self.home) * (lanes / (LANES - 1)) ** 1.5)
        gives = (
            learned(shape_ious(starts.reshape(-1, 2).T, cells), ENOUGH).reshape(LANES, *suits.shape) * suits
        )
        for move in range(len(self.home)):
            best = gives.max(axis=1)
            below = np.cumsum(cells.weights * (1.05 - best) ** 2, axis=1)
            drawn = (below >= rng.random((LANES, 1)) * below[:, -1:]).argmax(axis=1)
            missed = (gives == best[:, None]) @ cells.weights + 0.3 * rng.random(movable.shape)
            slots = np.where(movable, missed - 2 * suits[:, drawn].T, np.inf).argmin(axis=1)
            lane = np.flatnonzero((moves > move) & movable[lanes, slots])
            slot, anchors = slots[lane], wh[drawn[lane]]
            if len(lane):
                starts[lane, slot], movable[lane, slot] = anchors, False
                gives[lane, slot] = learned(shape_ious(anchors.T, cells), ENOUGH) * suits[slot]
        return self.project(starts)

    def settle(self, parameters: np.ndarray) -> np.ndarray:
        """Round the anchors, move twins apart, and order each level by area."""
        return by_area(self.shapes.rounded_apart(self.project(parameters)), self.levels)
