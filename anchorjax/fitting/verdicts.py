"""Say whether new anchors are worth having."""

from dataclasses import dataclass, field, replace
from typing import Unpack

import jax
import numpy as np
lazy from scipy.special import stdtrit

from anchorjax.base.arguments import seeded
from anchorjax.base.errors import require_choice
from anchorjax.fitting.bands import GROUPINGS
from anchorjax.fitting.fit import search
from anchorjax.fitting.holdout import LEAST_BOXES, LEAST_GROUPS, hold_out
from anchorjax.fitting.making import Options, make_problem
from anchorjax.fitting.models import Model, detector_for
from anchorjax.fitting.problem import Problem
from anchorjax.search.metrics import Candidate, match_each, tally
from anchorjax.search.space import Boxes, Space
from anchorjax.search.summary import scale_factors

LEAST_GAIN = 0.1  # Of the objective: see docs/verdict.md.
_SCALED_BOXES = 1 << 16


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Verdict:
    """Whether to replace a detector's current anchors.

    Attributes:
        verdict: "replace" or "keep".
        reason: Why, in a sentence.
        gain: What fitted anchors add to the objective on images that their fit did not see, if measured.
        interval: The 95% confidence interval of that gain.
    """

    verdict: str = field(metadata={"static": True})
    reason: str = field(metadata={"static": True})
    gain: float | None = None
    interval: tuple[float, float] | None = None

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}"


def verdict(
    data: object,
    model: Model = "yolov5",
    *,
    k: int | None = None,
    anchors: object = None,
    group_by: str | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Verdict:
    """Say whether the anchors that `fit` finds with these arguments should replace the current ones.

    Anchors that their level cannot serve are replaced. Otherwise the fit must gain on images that it did not
    see: the data set's validation split, or else each half of its independent groups in turn. The whole
    interval of that gain must be above `LEAST_GAIN`, so noise and tiny sets say "keep". So do a YOLO's
    anchors that match nearly every box already.
    """
    return judge(
        make_problem(data, detector_for(model, options, anchors=anchors, k=k), options),
        options,
        seed,
        group_by,
    )


def judge(problem: Problem, options: Options, seed: int, group_by: str | None = None) -> Verdict:
    """Return the verdict on a problem that was made with `options`."""
    rng = seeded(seed)
    if group_by is not None:
        require_choice("group_by", group_by, GROUPINGS)
    if (current := problem.detector.current()) is None:
        return Verdict("replace", "the model has no anchors yet.")
    if fault := problem.detector.fault():
        return Verdict("replace", fault)
    space, held = problem.detector.space(), hold_out(problem, options)
    if not held.splits:
        return Verdict(
            "keep",
            f"a gain cannot be told from noise with under {LEAST_BOXES} boxes or {LEAST_GROUPS} independent "
            f"images or videos, and these labels have {len(problem):,} and {held.groups.max() + 1}. "
            "That does not show the current anchors to be good.",
        )
    gains = np.concatenate(
        [
            _worth(unseen, space, search(seen, rng, group_by).parameters) - _worth(unseen, *current)
            for seen, unseen in held.splits
        ]
    )
    weights = Boxes.joined([unseen.boxes for _, unseen in held.splits]).weights
    found, ample = _decide(gains, weights, held.groups, held.name), problem.detector.ample_recall
    if found.verdict == "replace" and ample and (recall := _least_recall(problem, current)) >= ample:
        reason = (
            f"the current anchors already match {recall:.0%} of the boxes with an IoU of 0.5. A fit adds "
            f"{found.gain:.3f} to the objective, but a closer match than that has trained no better detector."
        )
        return replace(found, verdict="keep", reason=reason)
    return found


def _least_recall(problem: Problem, candidate: Candidate) -> float:
    return min(tally(problem.goal, view, candidate)[0].metrics.recall for view in problem.at_every_input())


def _worth(problem: Problem, space: Space, parameters: np.ndarray) -> np.ndarray:
    """Return each box's part in the objective, averaged over the inputs and the augmentation's scales."""
    views = problem.at_every_input()
    if problem.scale_jitter:
        factors = scale_factors(
            len(problem), min(_SCALED_BOXES // len(problem) + 1, 32), problem.scale_jitter
        )
        views = [view.scaled(column, column) for view in views for column in factors.T]
    boxes = Boxes.joined([view._replace(weights=None) for view in views])
    return match_each(problem.goal, boxes, (space, parameters)).worth.reshape(len(views), -1).mean(axis=0)


def _decide(gains: np.ndarray, weights: np.ndarray | None, groups: np.ndarray, where: str) -> Verdict:
    """Decide by Student's interval for a weighted mean, with the groups as the independent draws."""
    weights = np.ones(len(gains)) if weights is None else weights
    gain, count = float(np.average(gains, weights=weights)), int(groups.max()) + 1
    # How far the mean moves when each group is left out: the jackknife, which a dominant group cannot fool.
    others = np.maximum(weights.sum() - np.bincount(groups, weights), 1e-9 * weights.sum())
    moves = np.bincount(groups, weights * (gains - gain)) / others
    margin = float(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) / count * (moves**2).sum()))
    low, high = gain - margin, gain + margin
    measured = (
        f"on {where}, fitted anchors change the objective by {gain:+.3f} (95%: {low:+.3f} to {high:+.3f})"
    )
    if low > LEAST_GAIN:
        decision, meaning = "replace", f"surely over {LEAST_GAIN:g}: enough to retrain for"
    else:
        decision, meaning = "keep", f"not surely over {LEAST_GAIN:g}: too little to retrain for"
    return Verdict(decision, f"{measured}, which is {meaning}.", gain, (low, high))
