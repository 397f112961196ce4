"""Find which boxes a set of anchors matches badly."""

from dataclasses import dataclass, field
from typing import Unpack

import jax
import numpy as np

from anchorjax.base.resize import SCALES, scale_index
from anchorjax.fitting.making import Options, make_problem
from anchorjax.fitting.models import Model, detector_for
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.scoring import require_current
from anchorjax.search.metrics import Matches
from anchorjax.search.space import Space

_ELONGATED = 3
_WORST = 20
TOO_MANY_TINY = 0.25


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Served:
    """How well some of the boxes are matched: their mean best IoU, and the share past the threshold."""

    name: str = field(metadata={"static": True})
    boxes: int
    mean_iou: float
    matched: float


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WorstBox:
    """A badly matched box: where it was written, its class, its size at the input and its best match."""

    where: str = field(metadata={"static": True})
    class_name: str = field(metadata={"static": True})
    wh: tuple[float, float]
    match: float


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Breakdown:
    """Which boxes the anchors match badly.

    Attributes:
        matched: The share of all the boxes whose best match is past the threshold.
        classes: By class; none without a data set.
        shapes: Small, medium and large (cut at √(w·h) = 32 and 96 px), and elongated (3:1 or more).
        levels: By the level of each box's best anchor.
        worst: The boxes with the poorest best match, worst first.
        discarded: How many boxes the trainer will discard whatever the anchors.
        crowded_out: How many share their cell and their best anchor with an earlier box; None if unknown.
        advice: What would help where anchors cannot, if anything.
        best_iou: (N,) each box's best IoU.
    """

    matched: float
    classes: tuple[Served, ...] = field(repr=False)
    shapes: tuple[Served, ...]
    levels: tuple[Served, ...]
    worst: tuple[WorstBox, ...] = field(repr=False)
    discarded: int
    crowded_out: int | None
    advice: str | None = field(metadata={"static": True})
    best_iou: np.ndarray = field(repr=False)


def breakdown(
    data: object, model: Model = "yolov5", *, anchors: object = None, **options: Unpack[Options]
) -> Breakdown:
    """Score a detector's current anchors, or those given, on each kind of box.

    >>> found = breakdown([[10, 13], [300, 4]], "yolov5")
    >>> [(part.name, part.boxes, part.matched) for part in found.shapes]
    [('small', 1, 1.0), ('medium', 1, 0.0), ('elongated', 1, 0.0)]
    """
    problem = make_problem(data, detector_for(model, options, anchors=anchors), options)
    return break_down(problem, *require_current(problem.detector))


def break_down(problem: Problem, space: Space, parameters: np.ndarray) -> Breakdown:
    """Return the breakdown of one set of parameters."""
    matches = problem.matches((space, parameters))
    best, weights = matches.best, 1.0 if problem.boxes.weights is None else problem.boxes.weights
    passed, (w, h), strides = problem.goal.passes(best), problem.boxes[:2], problem.detector.strides

    weighted = [np.broadcast_to(weights, best.shape), matches.iou * weights, passed * weights]

    def served(names: list[str] | tuple[str, ...], labels: np.ndarray) -> tuple[Served, ...]:
        sums = (np.bincount(labels, values).tolist() for values in (None, *weighted))
        rows = zip(names, *sums, strict=False)
        return tuple(
            Served(name, count, iou / total, share / total)
            for name, count, total, iou, share in rows
            if total
        )

    data, ordinary = problem.data, np.maximum(w, h) / _ELONGATED < np.minimum(w, h)
    return Breakdown(
        matched=float(np.average(passed, weights=problem.boxes.weights)),
        classes=() if data is None else served(data.class_names, problem.classes),
        shapes=served(list(SCALES), scale_index(w, h)) + served(["elongated"], ordinary),
        levels=served([f"stride {stride}" for stride in strides], space.levels[matches.anchor]),
        worst=_worst(problem, best),
        discarded=problem.too_small + int(problem.detector.trainer.discards(w, h).sum()),
        crowded_out=_crowded_out(problem, space, matches),
        advice=_advice(problem),
        best_iou=matches.iou,
    )


def _worst(problem: Problem, best: np.ndarray) -> tuple[WorstBox, ...]:
    data, found = problem.data, []
    index = np.flatnonzero(best <= np.partition(best, min(_WORST, len(best)) - 1)[:_WORST].max())
    for box in index[np.argsort(best[index], kind="stable")[:_WORST]].tolist():
        where, name = f"row {box}", ""
        if data is not None:
            where, name = (
                data.locate(problem.rows[box]),
                data.class_names[data.class_index[problem.rows[box]]],
            )
        found.append(
            WorstBox(
                where, name, (float(problem.boxes.w[box]), float(problem.boxes.h[box])), float(best[box])
            )
        )
    return tuple(found)


def _crowded_out(problem: Problem, space: Space, matches: Matches) -> int | None:
    data, detector = problem.data, problem.detector
    if data is None or not (data.has_images and data.has_positions and detector.strides):
        return None
    strides = np.array(detector.strides, float)[space.levels].take(matches.anchor)
    column, row = ((centre / strides).clip(0, 4095).astype(np.int64) for centre in problem.centres_xy)
    slots = np.sort((problem.images * len(space.levels) + matches.anchor) << 24 | row << 12 | column)
    return int((slots[1:] == slots[:-1]).sum())


def tiny_share(problem: Problem) -> float:
    """Return the share of boxes that were left out as too small, or are under a cell of the finest level."""
    cell = min(problem.detector.strides, default=0)
    under = cell and sum(int((w < cell**2 / h.astype(float)).sum()) for w, h, *_ in problem.boxes.chunks())
    return (under + problem.too_small) / (len(problem) + problem.too_small)


def _advice(problem: Problem) -> str | None:
    if not problem.detector.strides or (tiny := tiny_share(problem)) < TOO_MANY_TINY:
        return None
    stride = problem.detector.strides[0]
    flags = "--size with --max-size" if problem.detector.resize.max_size else "--size"
    return (
        f"{tiny:.0%} of the boxes are smaller than one grid cell ({stride} px). Anchors cannot fix that. "
        f"Try a larger input ({flags}), tiles (--tile) or a model with stride {stride // 2}."
    )
