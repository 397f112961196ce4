"""What the public functions return. All are frozen pytrees, with anchors in NumPy's float64."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from anchorjax.detectors.protocol import Detector
from anchorjax.search.metrics import Metrics


class Level(NamedTuple):
    """One level of a detector: its stride, its anchors, and how many boxes have their best match on it."""

    stride: int
    anchors: np.ndarray
    boxes: int


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Assessment:
    """A set of anchors, and how well they serve the boxes.

    Attributes:
        anchors: (k, 2) input pixels; finest level first, by area within a level.
        parameters: What the detector's config takes, by name.
        metrics: The scores on the boxes as they are, each counting once.
        score: The objective, with its recall weight, scale jitter and weights.
        levels: The levels, finest first; none for plain clusters.
    """

    anchors: np.ndarray
    parameters: dict[str, Any]
    metrics: Metrics
    score: float
    levels: tuple[Level, ...]

    def _repr_html_(self) -> str:
        from anchorjax.report.notebook import assessment_html

        return assessment_html(self)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Setting:
    """What a result is a result of.

    Attributes:
        detector: The detector, with the resize that was assumed.
        objective: The match: "iou" or "ratio".
        recall_weight: The weight of recall in the objective.
        scale_jitter: The reach of the scale augmentation that was allowed for.
        too_small: How many boxes of a data set were left out, being under 2 px on both sides.
    """

    detector: Detector = field(metadata={"static": True})
    objective: str = field(metadata={"static": True})
    recall_weight: float
    scale_jitter: float
    too_small: int


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Check(Assessment):
    """An assessment of a detector's present anchors.

    Attributes:
        boxes: How many boxes were used.
        setting: The detector and the objective.
    """

    boxes: int
    setting: Setting


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Group:
    """A group of boxes: its name, their number, and its anchors with their scores on those boxes."""

    name: str = field(metadata={"static": True})
    boxes: int
    fitted: Assessment


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Fit(Check):
    """Fitted anchors.

    Attributes:
        baseline: The anchors that the detector had, if any.
        start: The best start, before any ascent: for a YOLO, K-means++ clusters brought into range.
        history: The leading start's soft objective at each step, on the cells of that step's stage.
        groups: With `group_by`, each group of boxes and the anchors that were fitted to it.
        detector: The detector with these anchors as its present ones, ready for `check` or `breakdown`.
    """

    baseline: Assessment | None
    start: Assessment
    history: np.ndarray
    groups: tuple[Group, ...]
    detector: Detector = field(metadata={"static": True})


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Refinement(Assessment):
    """Refined anchors.

    Attributes:
        start: The anchors that were given.
        history: The soft objective at each step.
    """

    start: Assessment
    history: np.ndarray


class Clustering(NamedTuple):
    """K-means++ clusters.

    Attributes:
        anchors: (k, 2) the centres, by area.
        metrics: Their scores on the boxes.
        iterations: How many iterations the winning restart took on the finest cells.
        converged: Whether it came to rest before the cap.
    """

    anchors: np.ndarray
    metrics: Metrics
    iterations: int
    converged: bool


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Trial(Check):
    """The anchors that were fitted for one number of anchors at one input size.

    Attributes:
        k: That number.
        size: That size.
        tiny: The share of boxes that were left out as too small, or are under one cell of the finest level.
        held_out: The objective on images that a fit of the same kind did not see; None if they are too few.
    """

    k: int = field(metadata={"static": True})
    size: tuple[int, int] = field(metadata={"static": True})
    tiny: float
    held_out: float | None


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Sweep:
    """Fits for a rising number of anchors, or a rising input size.

    Attributes:
        over: What was varied: "k" or "size".
        trials: One fit for each value.
        recommended: The one to use.
        reason: Why, in a sentence or two.
    """

    over: str = field(metadata={"static": True})
    trials: tuple[Trial, ...]
    recommended: Trial
    reason: str = field(metadata={"static": True})

    def _repr_html_(self) -> str:
        from anchorjax.report.notebook import sweep_html

        return sweep_html(self)
