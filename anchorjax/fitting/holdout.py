"""Choose images for a fit not to see, keeping together those that are not independent."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.fitting.independence import independent_groups, originals_of
from anchorjax.fitting.making import Options, make_problem
from anchorjax.fitting.problem import Problem
from anchorjax.labels import Dataset
from anchorjax.labels.paths import split_path
from anchorjax.search.sampling import MOST_SEARCHED, even_sample

LEAST_BOXES, LEAST_GROUPS = 50, 4
MOST_TESTED = 2 * MOST_SEARCHED  # Of more boxes, a sample of this many gives a mean gain to about 0.0004.


class HeldOut(NamedTuple):
    """Ways to test a fit on boxes that it did not see.

    Attributes:
        splits: Pairs of a problem to fit and one to test on; none if the boxes are too few.
        groups: The independent group of each box that is tested on, split after split.
        name: What to call those boxes.
    """

    splits: list[tuple[Problem, Problem]]
    groups: np.ndarray
    name: str


def hold_out(problem: Problem, options: Options) -> HeldOut:
    """Split a problem that was made with `options`: by its validation split, or else into halves."""
    try:
        unseen, name = _validation(problem, options), "held-out images"
    except InputError as error:
        unseen, name = None, f"held-out images (the validation split is of no use: {error})"
    if unseen:
        unseen, groups = _grouped(unseen)
        if _is_enough(groups):
            return HeldOut([(problem, unseen)], groups, "the validation split")
    problem, groups = _grouped(problem)
    halves = [np.flatnonzero(groups % 2 == half) for half in (0, 1)]
    even, odd = map(problem.take, halves)
    usable = _is_enough(groups) and even.has_weight and odd.has_weight
    return HeldOut([(odd, even), (even, odd)] if usable else [], groups[np.concatenate(halves)], name)


def _grouped(problem: Problem) -> tuple[Problem, np.ndarray]:
    """Return the problem on at most `MOST_TESTED` boxes that stand for all, and the group of each."""
    if len(problem) <= MOST_TESTED:
        return problem, independent_groups(problem, np.arange(len(problem)))
    boxes, picks = even_sample(problem.boxes, MOST_TESTED)
    return replace(problem.take(picks), boxes=boxes), independent_groups(problem, picks)


def _is_enough(groups: np.ndarray) -> bool:
    return len(groups) >= LEAST_BOXES and groups.max() + 1 >= LEAST_GROUPS


def _validation(problem: Problem, options: Options) -> Problem | None:
    """Return the same problem on the validation split, if it has new images and the weights reach it."""
    weights = options.get("weights")
    if problem.data is None or not (weights is None or isinstance(weights, str)):
        return None
    if (data := problem.data.validation()) is None or not len(data := _unseen(data, problem.data)):
        return None
    return make_problem(data, replace(problem.detector, other_trainers=()), options)


def _unseen(data: Dataset, train: Dataset) -> Dataset:
    """Return a split without its copies of training images: Roboflow's, or those alike in name and boxes."""

    def marks(split: Dataset) -> list[tuple[str, float]]:
        widths = np.bincount(split.image_index, split.wh[:, 0], len(split.image_names)).round(4).tolist()
        names = [split_path(name)[1] for name in split.image_names]
        return [
            (original, 0 if ".rf." in name else total)
            for name, original, total in zip(names, originals_of(names), widths, strict=True)
        ]

    seen = set(marks(train))
    return data.take(np.array([mark not in seen for mark in marks(data)])[data.image_index])
