"""What the public functions return. All are frozen pytrees, with anchors in NumPy's float64."""

import html
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from anchorjax.base.text import Rows, html_table, pairs
from anchorjax.detectors.base import Detector
from anchorjax.search.metrics import Metrics

_SHARES = {
    "mean_iou": "Mean IoU",
    "recall": "Recall at IoU 0.5",
    "ratio_fitness": "Ratio fitness",
    "best_possible_recall": "Best possible recall",
}


class Level(NamedTuple):
    """One level of a detector: its stride, its anchors, and how many boxes have their best match on it."""

    stride: int
    anchors: np.ndarray
    boxes: int


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """A set of anchors, and how well they match the boxes.

    Attributes:
        anchors: (k, 2) input pixels; finest level first, by area within a level.
        parameters: What the detector's config takes, by name.
        metrics: The scores on the boxes as they are, with any weights that were given.
        score: The objective, with its recall weight, scale jitter and weights.
        levels: The levels, finest first; none for plain clusters.
    """

    anchors: np.ndarray
    parameters: dict[str, Any]
    metrics: Metrics
    score: float
    levels: tuple[Level, ...]

    def __repr__(self) -> str:
        if not isinstance(self.score, float):  # A pytree's leaves may be anything.
            return f"{type(self).__name__}(...)"
        shown = pairs(np.round(self.anchors[:12], 3), " ") + " …" * (len(self.anchors) > 12)
        return (
            f"{type(self).__name__}(anchors={shown!r}, score={self.score:.4f}, "
            f"mean_iou={self.metrics.mean_iou:.4f})"
        )

    def compared(self) -> dict[str, Assessment]:
        """Return this result, and what it should be compared with, by name."""
        return {"score": self}

    def score_rows(self) -> Rows:
        """Return the scores of all that is `compared`, side by side."""
        each = (columns := self.compared()).values()
        rows = [["", *columns], ["Objective", *(f"{a.score:.4f}" for a in each)]]
        rows += [
            [title, *(f"{getattr(a.metrics, name):.2%}" for a in each)] for name, title in _SHARES.items()
        ]
        rows.append(["Anchors per box", *(f"{a.metrics.anchors_per_box:.2f}" for a in each)])
        for index, level in enumerate(self.levels):
            rows.append([f"Boxes on stride {level.stride}", *(f"{a.levels[index].boxes:,}" for a in each)])
        return rows

    def anchor_rows(self) -> Rows:
        """Return the anchors of each level. An SSD's need rounding, as its config does not hold them."""
        levels = [[f"stride {level.stride}", pairs(level.anchors.round(2), " ")] for level in self.levels]
        return [["level", "anchors (width,height)"], *(levels or [["all", pairs(self.anchors, " ")]])]

    def _repr_html_(self) -> str:
        return html_table(self.score_rows()) + html_table(self.anchor_rows())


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
@dataclass(frozen=True, eq=False, repr=False)
class Check(Assessment):
    """An assessment of a detector's current anchors.

    Attributes:
        boxes: How many boxes were used.
        setting: The detector and the objective.
    """

    boxes: int
    setting: Setting

    def compared(self) -> dict[str, Assessment]:
        """Return the current anchors."""
        return {"current": self}


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Group:
    """A group of boxes: its name, their number, and its anchors with their scores on those boxes."""

    name: str = field(metadata={"static": True})
    boxes: int
    fitted: Assessment


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Fit(Check):
    """Fitted anchors.

    Attributes:
        baseline: The anchors that the detector had, if any.
        start: The first start of the search: K-means++ seeds, or by default a YOLO's current anchors.
        history: The leading start's soft objective at each step, on the cells of that step's stage.
        groups: With `group_by`, each group of boxes and the anchors that were fitted to it.
        detector: The detector with these anchors as its current ones, ready for `check` or `breakdown`.
    """

    baseline: Assessment | None
    start: Assessment
    history: np.ndarray
    groups: tuple[Group, ...]
    detector: Detector = field(metadata={"static": True})

    def compared(self) -> dict[str, Assessment]:
        """Return the current anchors, the start and the fit."""
        return ({"current": self.baseline} if self.baseline else {}) | {"start": self.start, "new": self}


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Refinement(Assessment):
    """Refined anchors.

    Attributes:
        start: The anchors that were given.
        history: The soft objective at each step.
    """

    start: Assessment
    history: np.ndarray

    def compared(self) -> dict[str, Assessment]:
        """Return the start and the result."""
        return {"start": self.start, "new": self}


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
@dataclass(frozen=True, eq=False, repr=False)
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

    def compared(self) -> dict[str, Assessment]:
        """Return the fit."""
        return {"score": self}


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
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

    def __repr__(self) -> str:
        return f"Sweep(over={self.over!r}, trials={len(self.trials)}, recommended={self.recommended!r})"

    def flag(self) -> str:
        """Return the flag of `fit` that gives the recommended trial."""
        best = self.recommended
        if self.over == "k":
            return f"-k {best.k}"
        cap = best.setting.detector.resize.max_size
        return "--size {}x{}".format(*best.size) + (f" --max-size {cap}" if cap else "")

    def recommendation(self) -> str:
        """Return the recommended value as the flag of `fit`."""
        levels = len(self.recommended.levels)
        per_level = (
            f" ({self.recommended.k // levels} on each level)" if self.over == "k" and levels > 1 else ""
        )
        return f"Recommended: {self.flag()}{per_level}"

    def rows(self) -> Rows:
        """Return a row for each trial under a header, with the recommended one marked."""
        by_k = self.over == "k"

        def row(trial: Trial) -> list[str]:
            name = str(trial.k) if by_k else "{}x{}".format(*trial.size)
            held_out = "-" if trial.held_out is None else f"{trial.held_out:.4f}"
            shares = [trial.metrics.mean_iou, trial.metrics.recall, *([] if by_k else [trial.tiny])]
            mark = " <" if trial is self.recommended else ""
            return [name + mark, f"{trial.score:.4f}", held_out, *(f"{share:.2%}" for share in shares)]

        header = [self.over, "objective", "held out", "mean IoU", "recall", *([] if by_k else ["tiny"])]
        return [header, *map(row, self.trials)]

    def _repr_html_(self) -> str:
        return f"{html_table(self.rows())}<p>{html.escape(f'{self.recommendation()}: {self.reason}')}</p>"
