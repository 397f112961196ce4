"""The one problem that every fit, check and refinement works on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from anchorjax.base.resize import Resize
from anchorjax.detectors.base import Detector
from anchorjax.fitting.placement import centres, offsets
from anchorjax.labels import Dataset
from anchorjax.labels.resizing import label_scale
from anchorjax.search.objective import Goal
from anchorjax.search.sampling import thinned
from anchorjax.search.space import Boxes, Space
from anchorjax.search.summary import jitter

_SPREAD_SHARE = 0.02


@dataclass(frozen=True)
class Problem:
    """Boxes at a detector's input, and what anchors should achieve on them.

    Attributes:
        detector: The detector.
        goal: What to maximise.
        scale_jitter: The reach of the scale augmentation to allow for.
        scale_centre: The middle of that augmentation's factors.
        boxes: The boxes, in input pixels.
        other_resizes: The other inputs that the anchors must serve.
        data: The data set that the boxes come from, if any.
        rows: Each box's row in that data set.
        too_small: How many of its boxes were left out.
    """

    detector: Detector
    goal: Goal
    scale_jitter: float
    scale_centre: float
    boxes: Boxes
    other_resizes: tuple[Resize, ...] = ()
    data: Dataset | None = None
    rows: Any = None
    too_small: int = 0

    def __len__(self) -> int:
        return len(self.boxes.w)

    @property
    def has_weight(self) -> bool:
        """Whether any box counts."""
        return len(self) > 0 and (self.boxes.weights is None or self.boxes.weights.any())

    def take(self, index: np.ndarray) -> Self:
        """Return the same problem on some of the boxes."""
        return replace(
            self, boxes=self.boxes.take(index), rows=None if self.data is None else self.rows[index]
        )

    def at_every_input(self) -> list[Boxes]:
        """Return the boxes at the detector's input and at each other one."""
        views, main = [self.boxes], self.detector.resize
        for resize in self.other_resizes:
            if self.data is None:
                unit = np.array([main.size_wh], float)
                factors = resize.image_scale(unit) / main.image_scale(unit)
            else:
                factors = (label_scale(self.data, resize) / label_scale(self.data, main))[self.images]
            views.append(self.boxes.scaled(*factors.T))
        return views

    @cached_property
    def images(self) -> np.ndarray:
        """Each box's image. Without a data set, every box has its own."""
        return np.arange(len(self)) if self.data is None else self.data.image_index[self.rows]

    @cached_property
    def centres_xy(self) -> np.ndarray:
        """The boxes' (2, N) centres, in input pixels."""
        return centres(self.detector.resize, self.data, self.rows, len(self))

    @cached_property
    def trained_boxes(self) -> Boxes:
        """The boxes as the objective sees them: at every input, and at every scale of the augmentation."""
        boxes = Boxes.joined(self.at_every_input()) if self.other_resizes else self.boxes
        if not self.scale_jitter:
            return boxes
        return jitter(
            self.detector.space().summarize(thinned(boxes))[-1], self.scale_jitter, self.scale_centre
        )

    def stages(self, space: Space) -> tuple[Boxes, ...]:
        """Return the cells that a search of the space runs on."""
        boxes = thinned(self.trained_boxes)
        if (sizes := self.detector.spread()) is None:
            return space.summarize(boxes)
        weights = np.ones(len(boxes.w)) if boxes.weights is None else boxes.weights
        share = weights.sum(dtype=float) * _SPREAD_SHARE / (1 - _SPREAD_SHARE) / len(sizes)
        spread = boxes_of(sizes, np.full(len(sizes), share), self.detector, None, None)
        return space.summarize(Boxes.joined([boxes._replace(weights=weights), spread]))


def boxes_of(
    wh: np.ndarray, weights: np.ndarray | None, detector: Detector, data: Dataset | None, rows: Any
) -> Boxes:
    """Return sizes as columns, with their places on the grids if the detector's match needs them."""
    placed = detector.lattice(detector.resize.size_wh) is not None
    return Boxes(wh[:, 0], wh[:, 1], weights, offsets(detector, data, rows, len(wh)) if placed else ())
