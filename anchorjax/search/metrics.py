"""Exact scores, from every box, in chunks of fixed shapes so that N is in no compiled program."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.ops.geometry import LARGEST_SIDE, exceeds, reaches
from anchorjax.search.device import as_arguments, chunk_length, fetch_each, fold_rows, on_cpu, row_width
from anchorjax.search.objective import THRESHOLDS, Goal, ratios
from anchorjax.search.space import Boxes, Space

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
    """The metrics, the hard objective, and the weight of the boxes that each anchor matches best."""

    metrics: Metrics
    objective: float
    wins: np.ndarray


class Matches(NamedTuple):
    """For each box: its best IoU and side ratio, its worth to the goal, and its best anchor."""

    iou: Any
    ratio: Any
    worth: Any
    anchor: Any


def tally(goal: Goal, boxes: Boxes, *candidates: Candidate) -> list[Tally]:
    """Score each candidate on all the boxes, in one pass over them."""
    by_candidate = zip(*_sweep(goal, boxes, candidates, itemgetter(0)), strict=True)
    totals = (np.sum(chunks, axis=0, dtype=float) for chunks in by_candidate)
    return [
        Tally(Metrics(*(sums[1:6] / sums[0]).tolist()), float(sums[6] / sums[0]), sums[7:]) for sums in totals
    ]


def match_each(goal: Goal, boxes: Boxes, candidate: Candidate) -> Matches:
    """Return how each box fares."""
    chunks = _sweep(goal, boxes, [candidate], itemgetter(1))
    return jax.tree.map(lambda *parts: np.concatenate(parts).ravel()[: len(boxes.w)], *chunks)[0]


def _sweep(goal: Goal, boxes: Boxes, candidates: Sequence[Candidate], keep: Callable) -> list[list[Any]]:
    """Return, by chunk and then by candidate, what `keep` takes from the result of `_score`."""
    size, cpu = chunk_length(len(boxes.w)), on_cpu()
    goal, sent = as_arguments((goal, candidates))
    ones = cache(lambda count: _sent(np.ones(count, np.float32), size))

    def score(start: int) -> list[Any]:
        part = boxes.take(slice(start, start + size))
        chunk = jax.tree.map(partial(_sent, size=size), part)
        chunk = chunk._replace(weights=ones(len(part.w))) if part.weights is None else chunk
        return [keep(_score(space, goal, parameters, chunk, in_turn=cpu)) for space, parameters in sent]

    return fetch_each(score, range(0, len(boxes.w), size))


def _sent(column: np.ndarray, size: int) -> Any:
    """Return `size` float32 numbers where the device takes them fastest, with zeros past the column's end."""
    if len(column) < size or column.dtype != np.float32:
        padded = np.empty(size, np.float32)
        with np.errstate(over="ignore"):
            padded[: len(column)], padded[len(column) :] = column, 0
        column = padded
    # An accelerator gathers a strided column faster than NumPy does.
    return np.ascontiguousarray(column) if on_cpu() else jax.device_put(np.asarray(column))


@partial(jax.jit, static_argnames="in_turn")
def _score(
    space: Space, goal: Goal, parameters: Array, chunk: Boxes, *, in_turn: bool
) -> tuple[Array, Matches]:
    sides = space.anchors(parameters).T
    slots = jnp.arange(len(space.levels), dtype=parameters.dtype)[:, None]

    def score_row(boxes: Boxes) -> tuple[list[Array], Matches]:
        boxes = boxes._replace(w=boxes.w.clip(max=LARGEST_SIDE), h=boxes.h.clip(max=LARGEST_SIDE))
        ious, fits = space.iou(sides, boxes), ratios(sides, boxes)
        match = ious if goal.objective == "iou" else fits
        winner = jnp.where(match == match.max(axis=0, keepdims=True), slots, len(slots) - 1).min(axis=0)
        won, idle = winner[None] == slots, space.idle[:, None]
        trained = 1 - (won & idle).sum(axis=0, dtype=fits.dtype)
        iou, ratio = ious.max(axis=0) * trained, fits.max(axis=0) * trained
        worth, reached = (
            goal.hard(iou if goal.objective == "iou" else ratio),
            exceeds(ratio, THRESHOLDS["ratio"]),
        )
        matched = (exceeds(fits, THRESHOLDS["ratio"]) & ~idle).sum(axis=0, dtype=fits.dtype)
        values = jnp.stack(
            [
                jnp.ones_like(iou),
                iou,
                reaches(iou, THRESHOLDS["iou"]),
                ratio * reached,
                reached,
                matched,
                worth,
            ]
        )
        return [part * boxes.weights[None] for part in (values, won)], Matches(
            iou, ratio, worth, winner.astype(jnp.int32)
        )

    rows = jax.tree.map(lambda column: column.reshape(-1, row_width(len(slots))), chunk)
    totals, matches = fold_rows(score_row, rows, in_turn=in_turn)
    return jnp.concatenate([total.sum(axis=1) for total in totals]), matches
