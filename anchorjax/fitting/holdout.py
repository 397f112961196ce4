"""Choose images for a fit not to see."""

from dataclasses import replace

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.fitting.making import Options, make_problem
from anchorjax.fitting.problem import Problem
from anchorjax.search.sampling import MOST_SEARCHED, even_sample

LEAST_BOXES = 50
_STRETCHES = 40  # Neighbouring images are often alike, so they are dealt out in stretches.


def validation(problem: Problem, options: Options) -> Problem | None:
    """Return the same problem on the validation split, if there is one that it can be posed on."""
    if problem.data is None or not isinstance(options.get("weights"), str | None):
        return None
    try:
        data = problem.data.validation()
        unseen = data and make_problem(data, replace(problem.detector, other_trainers=()), options)
    except InputError:  # The training split decides, and `inspect --split val` shows what is wrong.
        return None
    return (
        unseen.seeking(closest=problem.detector.from_scratch)
        if unseen and len(unseen) >= LEAST_BOXES
        else None
    )


def hold_out(problem: Problem, options: Options) -> list[tuple[Problem, Problem]]:
    """Return pairs of a problem to fit and one to test on: by the validation split, or else by halves."""
    if unseen := validation(problem, options):
        return [(problem, unseen)]
    if len(problem) > 2 * MOST_SEARCHED:
        boxes, picks = even_sample(problem.boxes, 2 * MOST_SEARCHED)
        problem = replace(problem.take(picks), boxes=boxes)
    half = problem.images * min(_STRETCHES, count := problem.images.max() + 1) // count % 2
    even, odd = (problem.take(np.flatnonzero(half == side)) for side in (0, 1))
    return (
        [(odd, even), (even, odd)]
        if len(problem) >= LEAST_BOXES and even.has_weight and odd.has_weight
        else []
    )
