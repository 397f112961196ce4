"""Exact scores, from every box, in chunks of fixed shapes so that N is in no compiled program."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.ops.geometry import LARGEST_SIDE, exceeds, namespace, reaches
from anchorjax.search.device import as_arguments, chunk_length, fetch_each, fold_rows, on_cpu, row_width
from anchorjax.search.objective import THRESHOLDS, Goal, ratios
from anchorjax.search.space import Boxes, Sides, Space

_FEW = 1 << 15  # NumPy scores so many boxes in a hundredth of the time that compiling takes.
_FEW_AT_ONCE = 1 << 12

Candidate = tuple[Space, np.ndarray]  # Parameters, with the space that they belong to.


class Metrics(NamedTuple):
    """How well anchors serve a set of boxes. All but the last are from 0 to 1.

    Attributes:
        mean_iou: The mean of each box's best IoU.
        recall: The share of boxes whose best IoU is at least 0.5.
        ratio_fitness: YOLOv5's fitness: the mean best side ratio, counted as 0 where it is not above 1/4.
        best_possible_recall: The share of boxes whose best side ratio is above 1/4.
        anchors_per_box: The mean number of anchors with a side ratio above 1/4.
    """

    mean_iou: float
    recall: float
    ratio_fitness: float
    best_possible_recall: float
    anchors_per_box: float


class Tally(NamedTuple):
    """The metrics, the objective of the closest match, and the weight of the boxes that each anchor wins."""

    metrics: Metrics
    objective: float
    wins: np.ndarray


class Matches(NamedTuple):
    """For each box: its best IoU, its best match of the goal's kind, and the anchor that gives that."""

    iou: Any
    best: Any
    anchor: Any


def tally(goal: Goal, boxes: Boxes, *candidates: Candidate) -> list[Tally]:
    """Score each candidate on all the boxes, in one pass over them."""
    by_candidate = zip(*_sweep(_matches, _closest(goal), boxes, candidates, itemgetter(0)), strict=True)
    totals = (np.sum(chunks, axis=0, dtype=float) for chunks in by_candidate)
    return [
        Tally(Metrics(*(sums[1:6] / sums[0]).tolist()), float(sums[6] / sums[0]), sums[7:]) for sums in totals
    ]


def traced_metrics(space: Space, anchors: Array, boxes: Boxes, *, in_turn: bool) -> Metrics:
    """Return the metrics as arrays, under a trace. The boxes must fill whole rows, and have weights."""
    sums, _ = _compiled(_matches, space, Goal.checked("iou", 0), anchors, boxes, in_turn=in_turn)
    return Metrics(*(sums[1:6] / sums[0]))


def match_each(goal: Goal, boxes: Boxes, candidate: Candidate) -> Matches:
    """Return how each box is matched."""
    return _each(_matches, _closest(goal), boxes, candidate)


def worth_each(goal: Goal, boxes: Boxes, candidate: Candidate) -> np.ndarray:
    """Return each box's part in the objective."""
    if goal.training is None:
        return np.asarray(goal.hard(match_each(goal, boxes, candidate).best))
    return _each(_worth, goal, boxes, candidate)


def objectives(goal: Goal, boxes: Boxes, *candidates: Candidate) -> list[float]:
    """Return each candidate's objective. The price of a move only steers the search, and is not in it."""
    if goal.training is None:
        return [each.objective for each in tally(goal, boxes, *candidates)]
    return [
        float(np.average(worth_each(goal, boxes, each).astype(float), weights=boxes.weights))
        for each in candidates
    ]


def _closest(goal: Goal) -> Goal:
    return replace(goal, training=None)


def _each(scorer: Callable, goal: Goal, boxes: Boxes, candidate: Candidate) -> Any:
    chunks = _sweep(scorer, goal, boxes, [candidate], itemgetter(1))
    return jax.tree.map(lambda *parts: np.concatenate(parts).ravel()[: len(boxes.w)], *chunks)[0]


def _sweep(
    scorer: Callable, goal: Goal, boxes: Boxes, candidates: Sequence[Candidate], keep: Callable
) -> list[list[Any]]:
    """Return, by chunk and then by candidate, what `keep` takes from the scorer's sums and rows."""
    cpu = on_cpu()
    size = chunk_length(len(boxes.w))
    score: Callable = partial(_compiled, in_turn=cpu)
    goal, sent = as_arguments((goal, [space.fixed(parameters) for space, parameters in candidates]))
    if uncompiled := cpu and len(boxes.w) <= _FEW:
        size, score = min(len(boxes.w), _FEW_AT_ONCE), _direct
    ones = cache(lambda count: _sent(np.ones(count, np.float32), size))

    def each(start: int) -> list[Any]:
        part = boxes.take(slice(start, start + size))
        chunk = jax.tree.map(partial(_sent, size=size), part)
        chunk = chunk._replace(weights=ones(len(part.w))) if part.weights is None else chunk
        return [keep(score(scorer, space, goal, anchors, chunk)) for space, anchors in sent]

    starts = range(0, len(boxes.w), size)
    return list(map(each, starts)) if uncompiled else fetch_each(each, starts)


def _sent(column: np.ndarray, size: int) -> Any:
    """Return `size` float32 numbers where the device takes them fastest, with zeros past the column's end."""
    if len(column) < size or column.dtype != np.float32:
        padded = np.empty(size, np.float32)
        with np.errstate(over="ignore"):
            padded[: len(column)], padded[len(column) :] = column, 0
        column = padded
    # An accelerator gathers a strided column faster than NumPy does.
    return np.ascontiguousarray(column) if on_cpu() else jax.device_put(np.asarray(column))


@np.errstate(all="ignore")
def _direct(scorer: Callable, space: Space, goal: Goal, anchors: Any, chunk: Boxes) -> tuple[Any, Any]:
    parts, each = scorer(space, goal, anchors.T, _bounded(chunk))
    return np.concatenate(
        [np.zeros(0), *(np.einsum("pn,n->p", part.astype("f4"), chunk.weights) for part in parts)]
    ), each


@partial(jax.jit, static_argnames=("scorer", "in_turn"))
def _compiled(
    scorer: Callable, space: Space, goal: Goal, anchors: Array, chunk: Boxes, *, in_turn: bool
) -> tuple[Array, Any]:
    def score_row(boxes: Boxes) -> tuple[list[Array], Any]:
        parts, each = scorer(space, goal, anchors.T, _bounded(boxes))
        return [part * boxes.weights[None] for part in parts], each

    rows = jax.tree.map(lambda column: column.reshape(-1, row_width(len(space.levels))), chunk)
    totals, each = fold_rows(score_row, rows, in_turn=in_turn)
    return jnp.concatenate([jnp.zeros(0, "f4"), *(total.sum(axis=1) for total in totals)]), each


def _bounded(boxes: Boxes) -> Boxes:
    return boxes._replace(w=boxes.w.clip(max=LARGEST_SIDE), h=boxes.h.clip(max=LARGEST_SIDE))


def _worth(space: Space, goal: Goal, sides: Sides, boxes: Boxes) -> tuple[list[Any], Any]:
    return [], goal.trained(space, sides, boxes, space.suits(boxes))


def _matches(space: Space, goal: Goal, sides: Sides, boxes: Boxes) -> tuple[list[Any], Matches]:
    """Return the rows to add up, which are each box's metrics and its wins; and how each is matched."""
    ious, fits = space.iou(sides, boxes), ratios(sides, boxes)
    xp, match = namespace(ious), ious if goal.objective == "iou" else fits
    slots = xp.arange(len(space.levels), dtype=fits.dtype)[:, None]
    last = len(slots) - 1  # The first of the best wins. Both NumPy and XLA are slower at `argmax`.
    winner = last - ((match == match.max(axis=0, keepdims=True)) * (last - slots)).max(axis=0)
    won, idle = winner[None] == slots, space.idle[:, None]
    trained = 1 - (won & idle).max(axis=0).astype(fits.dtype)
    iou, ratio = ious.max(axis=0) * trained, fits.max(axis=0) * trained
    best, reached = iou if goal.objective == "iou" else ratio, exceeds(ratio, THRESHOLDS["ratio"])
    matched = (exceeds(fits, THRESHOLDS["ratio"]) & ~idle).sum(axis=0, dtype=fits.dtype)
    metrics = [iou, reaches(iou, THRESHOLDS["iou"]), ratio * reached, reached, matched]
    values = xp.stack([xp.ones_like(iou), *metrics, goal.hard(best)])
    return [values, won], Matches(iou, best, winner.astype(np.int32))
