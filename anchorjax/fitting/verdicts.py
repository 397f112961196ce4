"""Say whether new anchors are likely to train a better detector. docs/verdict.md has the rule."""

from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Unpack

import jax
import numpy as np

from anchorjax.base.arguments import Seed
from anchorjax.base.text import count, listed
from anchorjax.fitting.fit import fit_problem
from anchorjax.fitting.holdout import LEAST_BOXES, validation
from anchorjax.fitting.level_harm import influences, lifted_strides, scores
from anchorjax.fitting.lost import REFIT_BELOW, coverage, sample_of
from anchorjax.fitting.making import Options, make_problem
from anchorjax.fitting.models import Model, detector_for
from anchorjax.fitting.problem import Problem, fingerprint
from anchorjax.fitting.results import Fit
from anchorjax.fitting.scoring import require_current
from anchorjax.search.metrics import Candidate, worth_each
from anchorjax.search.sampling import even_sample

LEAST_GAIN = 0.1  # Of the objective. In fine-tuning that is about 1.5 AP: see docs/results.md.
_AS_GOOD = 0.02  # Anchors within this of a fit for the closest match are that fit.
_SURE = NormalDist().inv_cdf(0.975)
_MOST_FOR_SPREAD = 1 << 14


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Verdict:
    """Whether to replace a detector's current anchors.

    Attributes:
        verdict: "replace", "keep", or "unknown" if the labels are too few to tell.
        reason: Why, in a sentence or two.
        gain: What fitted anchors add to the part of the objective that predicts AP, if that was measured.
        interval: The 95% confidence interval of that gain.
        new_anchors: Whether the anchors must change. A "replace" may be for a fault in the config alone.
    """

    verdict: str = field(metadata={"static": True})
    reason: str = field(metadata={"static": True})
    gain: float | None = None
    interval: tuple[float, float] | None = None
    new_anchors: bool = field(default=False, metadata={"static": True})

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}"


def verdict(
    data: object,
    model: Model = "yolov5",
    *,
    k: int | None = None,
    anchors: object = None,
    group_by: str | None = None,
    seed: Seed = 0,
    **options: Unpack[Options],
) -> Verdict:
    """Say whether the anchors that `fit` finds with these arguments should replace the current ones.

    They should if they gain `LEAST_GAIN`, or match a class that is lost now, or if AutoAnchor would refit.

    >>> verdict([[300, 6]] * 100).verdict, verdict([[30, 60]] * 100).verdict, verdict([[30, 60]]).verdict
    ('replace', 'keep', 'unknown')
    """
    problem = make_problem(data, detector_for(model, options, anchors=anchors, k=k), options)
    return judge(problem, fit_problem(problem, seed, group_by), options, seed)


def judge(problem: Problem, fitted: Fit, options: Options, seed: Seed) -> Verdict:
    """Return the verdict on a problem that was made with `options`, given its fit."""
    detector = problem.detector
    if fitted.baseline is None:
        return Verdict("replace", "the model has no anchors yet.", new_anchors=True)
    is_fitted = False
    if detector.strides and fitted.detector.from_scratch:  # Only the default objective predicts AP.
        is_fitted = abs(fitted.score - fitted.baseline.score) < _AS_GOOD
        fitted = fit_problem(problem := problem.seeking(closest=False), seed)
    new, current = require_current(fitted.detector), require_current(problem.detector)
    found = _compare(problem, current, new, options, trust_gain=not is_fitted)
    if found.new_anchors and current[0].idle.any():
        repaired = require_current(problem.detector.with_every_anchor_trained())
        if not _compare(problem, repaired, new, options).new_anchors:
            reason = "no mask holds one of the anchors, so the boxes that match it best are never trained."
            return replace(found, reason=reason, new_anchors=False)
    if fault := detector.fault():
        return replace(found, verdict="replace", reason=fault)
    return found


def _compare(
    problem: Problem, current: Candidate, new: Candidate, options: Options, *, trust_gain: bool = True
) -> Verdict:
    gain = _gain(problem, current, new)
    problem = sample_of(problem)
    margin = _SURE * _error(problem, current, new)
    before, after = coverage(problem, current), coverage(problem, new)
    shares = (
        f"They match {after.matched.mean():.0%} of the boxes, and the current ones "
        f"{before.matched.mean():.0%}"
    )
    is_sure = abs(gain - LEAST_GAIN) > margin or margin < LEAST_GAIN / 10
    few = f"{count(len(problem), 'box is', 'boxes are')} too few to tell whether new anchors would help."
    if len(lost := after.won_back(before)) and (problem.data is not None or len(problem) >= LEAST_BOXES):
        answer, reason = "replace", _lost_reason(problem, lost, before.by_class, after.by_class)
    elif len(problem) < LEAST_BOXES:
        answer, reason = "unknown", few
    elif trust_gain and is_sure and gain > LEAST_GAIN:
        better = (
            shares
            if after.matched.mean() > before.matched.mean() + 0.05
            else "Their sizes suit your boxes and the grid better"
        )
        answer, reason = "replace", f"new anchors are likely to train a better detector. {better}."
    elif before.is_refitted and not after.is_refitted:
        is_plain = REFIT_BELOW - before.matched.mean() > _SURE * np.sqrt(
            REFIT_BELOW * (1 - REFIT_BELOW) / len(problem)
        )
        answer = "replace" if is_plain or len(problem) >= 1000 else "unknown"
        reason = (
            f"the current anchors match {before.matched.mean():.1%} of the boxes, so the trainer's "
            f"AutoAnchor would replace them with its own. New ones match {after.matched.mean():.1%}."
        )
    elif is_sure or not trust_gain:
        answer, reason = "keep", "new anchors are not likely to train a better detector."
    else:
        answer, reason = (
            "unknown",
            f"new anchors may help a little, but {len(problem):,} boxes are too few to be sure.",
        )
    if answer == "replace" and (lifted := lifted_strides(problem, current, new)):
        reason += f" Large anchors on stride {listed(lifted)} keep small boxes on finer levels."
    unseen = validation(problem, options)
    if (
        unseen
        and abs((other := _gain(unseen, current, new)) - gain) > LEAST_GAIN
        and (other > LEAST_GAIN) != (gain > LEAST_GAIN)
    ):
        reason += (
            " The validation split has other boxes, and alone it would give the opposite answer. This one is "
            "for the training split."
        )
    return Verdict(answer, reason, gain, (gain - margin, gain + margin), answer == "replace")


def _lost_reason(problem: Problem, lost: np.ndarray, before: np.ndarray, after: np.ndarray) -> str:
    worst = lost[np.argmin(before[lost])]
    whose = "the boxes"
    if problem.data is not None and len(problem.data.class_names) > 1:
        whose = f"the class {problem.data.class_names[worst]}"
        others = [problem.data.class_names[each] for each in lost if each != worst]
    else:
        others = []
    more = f" The same holds for {listed(others[:5])}{', …' * (len(others) > 5)}." if others else ""
    return f"the current anchors match {before[worst]:.0%} of {whose}, and new ones {after[worst]:.0%}.{more}"


def _gain(problem: Problem, current: Candidate, new: Candidate) -> float:
    before, after = scores(problem, current, new, goal=problem.goal.for_verdict())
    return after - before


def _error(problem: Problem, current: Candidate, new: Candidate) -> float:
    """Return the standard error of the gain, with the boxes or the images as the draws, whichever is more."""
    if fingerprint(current) == fingerprint(new):
        return 0.0
    boxes, images, share = problem.boxes._replace(weights=problem.weights), problem.images, 1.0
    if len(problem) > _MOST_FOR_SPREAD:
        boxes, picks = even_sample(boxes, _MOST_FOR_SPREAD)
        images, share = images[picks], _MOST_FOR_SPREAD / len(problem)
    factors = (
        problem.scale_centre + problem.scale_jitter * np.array([-2 / 3, 0, 2 / 3])
        if problem.scale_jitter
        else [1]
    )
    goal, views = problem.goal.for_verdict(), [boxes.scaled(factor, factor) for factor in factors]
    before, after = (
        np.mean([worth_each(goal, view, each) - influences(problem, each, view) for view in views], axis=0)
        for each in (current, new)
    )
    gains = after - before
    weights = np.ones(len(gains)) if boxes.weights is None else boxes.weights
    moves = weights * (gains - np.average(gains, weights=weights)) / weights.sum()
    return float(np.sqrt(max(share * (moves**2).sum(), share * (np.bincount(images, moves) ** 2).sum())))
