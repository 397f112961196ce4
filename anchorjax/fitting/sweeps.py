"""Answer "how many anchors, and at what input size?": `sweep`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from typing import NamedTuple, Self, Unpack

import numpy as np

from anchorjax.base.arguments import Seed, seeded
from anchorjax.base.errors import InputError
from anchorjax.base.resize import LEAST_SIDE, Size, is_usable
from anchorjax.detectors.base import Detector
from anchorjax.detectors.yolo import Yolo
from anchorjax.fitting.breakdowns import tiny_share
from anchorjax.fitting.fit import fit_problem, search
from anchorjax.fitting.holdout import hold_out
from anchorjax.fitting.making import Options, make_problem
from anchorjax.fitting.models import Model, detector_for
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.results import Assessment, Sweep, Trial
from anchorjax.fitting.scoring import assess, setting_of
from anchorjax.fitting.sweep_choice import best_count, best_size
from anchorjax.fitting.sweep_plans import counts_to_try, sizes_to_try
from anchorjax.labels import Dataset
from anchorjax.labels.resizing import box_sizes
from anchorjax.search.device import in_threads
from anchorjax.search.incremental import IncrementalSearch, candidate, extended
from anchorjax.search.metrics import Candidate, tally
from anchorjax.search.shapes import Shapes
from anchorjax.search.space import Boxes
from anchorjax.search.summary import pool
lazy from anchorjax.labels.slicing import sliced

_MOST_UNSEEN = 1 << 14  # More boxes are pooled, which hardly moves their score.


class _Fold(NamedTuple):
    seen: Problem
    unseen: Boxes  # As the objective sees them.
    weight: float

    @classmethod
    def of(cls, seen: Problem, unseen: Problem) -> Self:
        boxes = unseen.trained_boxes
        if len(boxes.w) > _MOST_UNSEEN and not boxes.offsets:
            (boxes,) = pool(boxes, [_MOST_UNSEEN])
        return cls(seen, boxes, unseen.boxes.total_weight())


def sweep(
    data: object,
    k: Iterable[int] | int | str | None = None,
    *,
    model: Model = "yolov5",
    input_sizes: Iterable[Size] | str | None = None,
    seed: Seed = 0,
    **options: Unpack[Options],
) -> Sweep:
    """Fit several numbers of anchors, or several input sizes, and recommend one by its held-out score.

    Args:
        data: A `Dataset`; or, to vary k, (N, 2) sizes, which are used as they are.
        k: The numbers of anchors, such as `range(1, 16)` (the default), "1..15" or [6, 9]. A range gives
            those of its numbers that the model's levels can share. With `input_sizes`, at most one number.
        model: A preset's name, a config file, a `Detector`, or None for plain clusters.
        input_sizes: Sizes to try instead, such as [640, 1280] or "640,1280x736". Every model can.
        seed: The same boxes and seed give the same result.
        **options: See `Options`.

    >>> found = sweep([[10, 20], [80, 40], [30, 90]] * 40, range(1, 5), model=None)
    >>> [round(trial.metrics.mean_iou, 2) for trial in found.trials[1:]], found.recommended.k
    ([0.75, 1.0, 1.0], 3)
    """
    # How many anchors, and how many pixels, are questions of how closely the boxes can be matched.
    detector, options["from_scratch"] = detector_for(model, options), True
    if input_sizes is None:
        return _sweep_counts(make_problem(data, detector, options), counts_to_try(k, detector), options, seed)
    if not isinstance(data, Dataset):
        raise InputError("a sweep of the input size needs a Dataset: an array is used at the size given")
    detectors = sizes_to_try(input_sizes, k, detector)
    return _sweep_sizes(data, detectors, options, seed)


def _sweep_sizes(data: Dataset, detectors: Sequence[Detector], options: Options, seed: Seed) -> Sweep:
    seen = data if (tile := options.get("tile")) is None else sliced(data, tile)
    shown = [each for each in detectors if is_usable(box_sizes(seen, each.resize)).any()]
    if not shown:
        raise InputError(
            f"no box is left: all {len(data):,} are under {LEAST_SIDE:g} px on both sides even when "
            f"{detectors[-1].resize}. Use larger --input-sizes, or check the labels' unit"
        )
    trials = tuple(_try_size(make_problem(data, each, options), options, seed) for each in shown)
    best, reason = best_size(trials)
    if lost := ["{}x{}".format(*each.resize.size_wh) for each in detectors if each not in shown]:
        reason += f" Left out, as every box is under {LEAST_SIDE:g} px there: {', '.join(lost)}."
    return Sweep("size", trials, trials[best], reason)


def _sweep_counts(problem: Problem, counts: Sequence[int], options: Options, seed: Seed) -> Sweep:
    slots, folds = counts[-1], _folds(problem, options)
    detectors, (whole, *by_fold) = _climb(problem, [fold.seen for fold in folds], counts, seeded(seed))
    trials: list[Trial] = []
    tiny = tiny_share(problem)
    scores = zip(detectors, assess(problem, *whole), _held_out(folds, by_fold, len(whole)), strict=True)
    for detector, fitted, held_out in scores:
        space = detector.shapes()
        if trials and fitted.score < trials[-1].score:
            (fitted,) = assess(problem, candidate(space, extended(space, trials[-1].anchors), slots))
        # Levels pick their own anchors, so only the whole list and the parameters hold the spare ones.
        anchors = fitted.anchors[: len(space.levels)]
        fitted = replace(fitted, anchors=anchors, parameters=detector.settings(space, anchors))
        trials.append(_trial(replace(problem, detector=detector), fitted, held_out, tiny))
    best, reason = best_count(trials)
    return Sweep("k", tuple(trials), trials[best], reason)


def _climb(
    problem: Problem, seen: Sequence[Problem], counts: Sequence[int], rng: np.random.Generator
) -> tuple[list[Yolo], list[Sequence[Candidate]]]:
    """Return the detector for each count; and its anchors for the whole problem, and then for each fold."""
    model, slots = problem.detector, counts[-1]
    assert isinstance(model, Yolo)
    levels = max(len(model.strides), 1)
    rungs = {k: model.with_counts([k // levels] * levels) for k in _rungs(counts, levels)}
    main, *rough = (
        IncrementalSearch(part.stages(Shapes.free(slots))[-1], problem.goal, slots, own, rough=index > 0)
        for index, (part, own) in enumerate(zip([problem, *seen], rng.spawn(1 + len(seen)), strict=True))
    )
    spaces, climbed = [detector.shapes() for detector in rungs.values()], []
    hints = in_threads(lambda space: [ladder.climb(space) for ladder in rough], spaces, 1)
    for k, space, others in zip(rungs, spaces, hints, strict=True):
        anchors = main.climb(space, others)  # Hints never go the other way, which would show unseen boxes.
        if k in counts:
            climbed.append([candidate(space, each, slots) for each in (anchors, *others)])
    return [rungs[k] for k in counts], list(zip(*climbed, strict=True))


def _rungs(counts: Sequence[int], levels: int) -> Iterator[int]:
    """Yield the counts, with others in any wide gap: a search errs if it adds many anchors at once."""
    k = 0
    for count in counts:
        while k < count:
            yield (k := min(k + levels * max(k // levels // 8, 1), count))


def _try_size(problem: Problem, options: Options, seed: Seed) -> Trial:
    rng, space, folds = seeded(seed), problem.detector.space(), _folds(problem, options)
    fitted = fit_problem(problem, seed)
    (held_out,) = _held_out(folds, [[(space, search(fold.seen, rng).parameters)] for fold in folds], 1)
    return _trial(problem, fitted, held_out, tiny_share(problem))


def _folds(problem: Problem, options: Options) -> list[_Fold]:
    return [_Fold.of(*split) for split in hold_out(problem, options)]


def _held_out(
    folds: Sequence[_Fold], fitted: Sequence[Sequence[Candidate]], trials: int
) -> Sequence[float | None]:
    """Return each trial's objective over all the unseen boxes, from each fold's candidates for the trials."""
    scores = [
        [found.objective for found in tally(fold.seen.goal, fold.unseen, *candidates)]
        for fold, candidates in zip(folds, fitted, strict=True)
    ]
    weights = [fold.weight for fold in folds]
    return np.average(scores, axis=0, weights=weights).tolist() if folds else [None] * trials


def _trial(problem: Problem, fitted: Assessment, held_out: float | None, tiny: float) -> Trial:
    return Trial(
        **{each.name: getattr(fitted, each.name) for each in fields(Assessment)},
        k=len(fitted.anchors),
        size=problem.detector.resize.size_wh,
        boxes=len(problem),
        setting=setting_of(problem),
        tiny=tiny,
        held_out=held_out,
    )
