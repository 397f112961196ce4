"""Stop where the trainer is a guess, and a wrong guess would give worse anchors."""

from collections.abc import Callable, Sequence

import numpy as np

from anchorjax.base.arguments import seeded
from anchorjax.base.errors import InputError
from anchorjax.detectors.base import Detector
from anchorjax.fitting.problem import Problem
from anchorjax.labels.resizing import label_scale
from anchorjax.search.metrics import Candidate, tally
from anchorjax.search.solver import solve

MOST_LOST = 0.05  # Of the boxes.


def require_harmless_guess(
    problem: Problem, others: Sequence[Detector], make: Callable[[Detector], Problem]
) -> None:
    """Raise `InputError` if another trainer would match far fewer boxes with this fit than with its own.

    Only a trainer that sees the boxes at other sizes is tried, and each pair of a resize and a match once.
    """
    data, taken = problem.data, problem.detector
    assert data is not None
    scale = label_scale(data, taken.resize)
    differing = {
        (other.resize, other.objective): other
        for other in reversed(others)
        if not np.allclose(label_scale(data, other.resize), scale, equal_nan=True)
    }
    fitted = _fit(problem) if differing else None
    for other in reversed(differing.values()):
        try:
            theirs = make(other)
        except InputError as error:
            raise _ask(taken, others, f"{other.trainer.name} cannot be tried: {error}") from None
        assert fitted is not None
        wrong = _recall(theirs, fitted)
        if wrong < 1 - MOST_LOST and (right := _recall(theirs, _fit(theirs))) > wrong + MOST_LOST:
            raise _ask(
                taken,
                others,
                f"anchors for {taken.trainer.name} would match {wrong:.0%} of the boxes under "
                f"{other.trainer.name}, where its own match {right:.0%}",
            )


def _fit(problem: Problem) -> Candidate:
    space = problem.detector.space()
    return space, solve(
        space, problem.goal, problem.stages(space), seeded(0), problem.detector.start()
    ).parameters


def _recall(problem: Problem, candidate: Candidate) -> float:
    metrics = tally(problem.goal, problem.boxes, candidate)[0].metrics
    return metrics.recall if problem.detector.objective == "iou" else metrics.best_possible_recall


def _ask(taken: Detector, others: Sequence[Detector], why: str) -> InputError:
    listed = "; ".join(f"{each.trainer.name} (images {each.resize})" for each in (taken, *others))
    return InputError(
        f"several programs can train {taken.name}, and it matters which: {why}. Name yours with --trainer: "
        f"{listed}"
    )
