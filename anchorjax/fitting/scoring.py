"""Score anchors: `evaluate` and `check`."""

from collections.abc import Iterator
from typing import Unpack

from anchorjax.base.errors import InputError
from anchorjax.detectors.base import Detector
from anchorjax.fitting.level_harm import scores
from anchorjax.fitting.making import Options, make_problem
from anchorjax.fitting.models import Model, detector_for
from anchorjax.fitting.problem import Problem, fingerprint
from anchorjax.fitting.results import Assessment, Check, Level, Setting
from anchorjax.search.metrics import Candidate, Metrics, tally


def evaluate(
    wh: object, anchors: object = None, *, model: Model = None, **options: Unpack[Options]
) -> Metrics:
    """Return the metrics of anchors, from every box. With `weights`, they are weighted.

    Args:
        wh: (N, 2) sizes in the anchors' unit, or a `Dataset`, which is resized to the input first.
        anchors: (k, 2) widths and heights; by default the model's own.
        model: A preset's name, a `Detector`, or None for plain shapes.
        **options: See `Options`.

    >>> evaluate([[10, 10], [10, 40]], [[10, 10]])
    Metrics(mean_iou=0.625, recall=0.5, ratio_fitness=0.5, best_possible_recall=0.5, anchors_per_box=0.5)
    """
    problem = make_problem(wh, detector_for(model, options, anchors=anchors), options)
    return tally(problem.goal, problem.boxes, require_current(problem.detector))[0].metrics


def check(
    data: object, model: Model = "yolov5", *, anchors: object = None, **options: Unpack[Options]
) -> Check:
    """Assess a detector's current anchors, level by level.

    Args:
        data: A `Dataset`, or (N, 2) sizes in input pixels.
        model: A preset's name, a `Detector`, or None for plain shapes.
        anchors: (k, 2) input pixels, finest level first, to stand in for the model's own.
        **options: See `Options`.
    """
    return check_problem(make_problem(data, detector_for(model, options, anchors=anchors), options))


def check_problem(problem: Problem) -> Check:
    """Return the assessment of a problem's current anchors."""
    (current,) = assess(problem, require_current(problem.detector))
    return Check(**vars(current), boxes=len(problem), setting=setting_of(problem))


def require_current(detector: Detector) -> Candidate:
    """Return the detector's current parameters, with their space."""
    if (current := detector.current()) is None:
        message = f"the model {detector.name} has no anchors yet: give some with --anchors."
        raise InputError(" ".join([message, *detector.notes]))
    return current


def assess(problem: Problem, *candidates: Candidate) -> list[Assessment]:
    """Score sets of parameters, each with its space. Equal ones are scored once."""
    distinct = {fingerprint(each): each for each in candidates}
    assessments = dict(zip(distinct, _assessed(problem, list(distinct.values())), strict=True))
    return [assessments[fingerprint(each)] for each in candidates]


def _assessed(problem: Problem, candidates: list[Candidate]) -> Iterator[Assessment]:
    detector, boxes = problem.detector, problem.boxes
    counted = found = tally(problem.goal, boxes._replace(weights=None), *candidates)
    if boxes.weights is not None:
        found = tally(problem.goal, boxes, *candidates)
    worths = [each.objective for each in found]
    if problem.goal.training or problem.trained_boxes is not boxes:
        worths = scores(problem, *candidates)
    for (space, parameters), (metrics, *_), (*_, wins), score in zip(
        candidates, found, counted, worths, strict=True
    ):
        anchors = space.listed(parameters)
        levels = tuple(
            Level(stride, anchors[space.levels == level], round(wins[space.levels == level].sum()))
            for level, stride in enumerate(detector.strides)
        )
        yield Assessment(anchors, detector.settings(space, parameters), metrics, score, levels)


def setting_of(problem: Problem) -> Setting:
    """Return what a result should say about its problem."""
    goal = problem.goal
    return Setting(
        problem.detector, goal.objective, goal.recall_weight, problem.scale_jitter, problem.too_small
    )
