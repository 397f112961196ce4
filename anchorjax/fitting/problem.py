"""The one problem that every fit, check and refinement works on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np

from anchorjax.base.resize import Resize
from anchorjax.detectors.base import Detector
from anchorjax.fitting.placement import centres, offsets
from anchorjax.labels import Dataset
from anchorjax.labels.resizing import label_scale
from anchorjax.search.metrics import Candidate, Matches, match_each
from anchorjax.search.objective import Goal
from anchorjax.search.sampling import thinned
from anchorjax.search.space import Boxes, Space
from anchorjax.search.summary import jitter
from anchorjax.search.training import Training

LEAST_CLASS = 20  # A class of fewer boxes counts for less, and never decides a verdict.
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
        emphasis: Weights for a search alone, in place of the usual ones.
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
    emphasis: np.ndarray | None = None
    _matched: dict[object, Matches] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.boxes.w)

    @property
    def has_weight(self) -> bool:
        """Whether any box counts."""
        return len(self) > 0 and (self.boxes.weights is None or self.boxes.weights.any())

    def seeking(self, *, closest: bool) -> Self:
        """Return the same problem for the closest match, or else for what the trainer learns."""
        detector = replace(self.detector, from_scratch=closest)
        training = None if detector.seeks_closest else Training.of(detector.also_trains)
        return replace(self, detector=detector, goal=replace(self.goal, training=training))

    def take(self, index: np.ndarray) -> Self:
        """Return the same problem on some of the boxes."""
        return replace(
            self, boxes=self.boxes.take(index), rows=None if self.data is None else self.rows[index]
        )

    def matches(self, candidate: Candidate) -> Matches:
        """Return how each box is matched. The search, the verdict and the report ask for the same anchors."""
        if (key := fingerprint(candidate)) not in self._matched:
            self._matched[key] = match_each(self.goal, self.boxes, candidate)
        return self._matched[key]

    def at_every_input(self) -> list[Boxes]:
        """Return the boxes at the detector's input and at each other one."""
        views, main = [self.boxes], self.detector.resize
        for resize in self.other_resizes:
            if self.data is None:
                unit = np.array([main.size_wh], float)
                factors = resize.image_scale(unit) / main.image_scale(unit)
            else:
                factors = (label_scale(self.data, resize) / label_scale(self.data, main))[
                    self.data.image_index[self.rows]
                ]
            views.append(self.boxes.scaled(*factors.T))
        return views

    @cached_property
    def images(self) -> np.ndarray:
        """Each box's image. Where that is not known, every box has its own."""
        return (
            self.data.image_index[self.rows] if self.data and self.data.has_images else np.arange(len(self))
        )

    @cached_property
    def centres_xy(self) -> np.ndarray:
        """The boxes' (2, N) centres, in input pixels."""
        return centres(self.detector.resize, self.data, self.rows, len(self))

    @cached_property
    def classes(self) -> np.ndarray:
        """Each box's class."""
        return np.zeros(len(self), np.intp) if self.data is None else self.data.class_index[self.rows]

    @cached_property
    def weights(self) -> np.ndarray | None:
        """How much each box counts in the objective.

        AP is a mean over classes, so for a trainer each class counts equally unless the caller gave weights.
        """
        if self.emphasis is not None:
            return self.emphasis
        if self.boxes.weights is not None or self.goal.training is None or self.data is None:
            return self.boxes.weights
        counts = np.bincount(self.classes)
        return 1 / counts.clip(min=LEAST_CLASS)[self.classes] if np.count_nonzero(counts) > 1 else None

    @cached_property
    def trained_boxes(self) -> Boxes:
        """The boxes as the objective sees them: at every input, and at every scale of the augmentation."""
        boxes = self.boxes  # If nothing below applies, scoring knows them by identity and saves a pass.
        if self.other_resizes:
            boxes = Boxes.joined([view._replace(weights=self.weights) for view in self.at_every_input()])
        elif self.weights is not boxes.weights:
            boxes = boxes._replace(weights=self.weights)
        if self.scale_jitter:
            cells = self.detector.space().summarize(thinned(boxes))[-1]
            boxes = jitter(cells, self.scale_jitter, self.scale_centre)
        if self.goal.training is None:
            return boxes
        boxes = thinned(boxes)
        weights = ~self.detector.trainer.discards(boxes.w, boxes.h) * (
            1.0 if boxes.weights is None else boxes.weights
        )
        return boxes._replace(weights=weights) if weights.any() else boxes

    def stages(self, space: Space) -> tuple[Boxes, ...]:
        """Return the cells that a search of the space runs on."""
        boxes = thinned(self.trained_boxes)
        if self.goal.training or (sizes := self.detector.spread()) is None:
            return space.summarize(boxes)
        weights = np.ones(len(boxes.w)) if boxes.weights is None else boxes.weights
        share = weights.sum(dtype=float) * _SPREAD_SHARE / (1 - _SPREAD_SHARE) / len(sizes)
        spread = boxes_of(sizes, np.full(len(sizes), share), self.detector, None, None)
        return space.summarize(Boxes.joined([boxes._replace(weights=weights), spread]))


def fingerprint(candidate: Candidate) -> object:
    """Return a key that is the same for equal anchors in equal places."""
    leaves, structure = jax.tree.flatten(candidate)
    return structure, *(np.asarray(leaf).tobytes() for leaf in leaves)


def boxes_of(
    wh: np.ndarray, weights: np.ndarray | None, detector: Detector, data: Dataset | None, rows: Any
) -> Boxes:
    """Return sizes as columns, with their places on the grids if the detector's match needs them."""
    placed = detector.lattice(detector.resize.size_wh) is not None
    return Boxes(wh[:, 0], wh[:, 1], weights, offsets(detector, data, rows, len(wh)) if placed else ())
