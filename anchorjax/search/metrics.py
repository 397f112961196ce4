"""Exact scores, from every box, in chunks of one shape so that no N compiles anything."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.geometry import LARGEST_SIDE
from anchorjax.search.device import fold_rows, on_cpu, row_width
from anchorjax.search.objective import THRESHOLDS, Goal, ratios
from anchorjax.search.space import Boxes, Space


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


def tally(space: Space, goal: Goal, candidates: Sequence[np.ndarray], boxes: Boxes) -> list[Tally]:
    """Score each set of parameters on all the boxes, a chunk at a time."""
    parts = jax.device_get([sums for sums, _ in _sweep(space, goal, candidates, boxes)])
    sums = np.reshape(parts, (-1, len(candidates), len(parts[0]))).sum(axis=0, dtype=float)
    means = (sums[:, 1:7] / sums[:, :1]).tolist()
    return [Tally(Metrics(*mean[:5]), mean[5], row[7:]) for mean, row in zip(means, sums, strict=True)]


def match_each(space: Space, goal: Goal, parameters: np.ndarray, boxes: Boxes) -> Matches:
    """Return how each box fares."""
    chunks = jax.device_get([matches for _, matches in _sweep(space, goal, [parameters], boxes)])
    return jax.tree.map(lambda *parts: np.concatenate(parts).ravel()[: len(boxes.w)], *chunks)


def _sweep(
    space: Space, goal: Goal, candidates: Sequence[np.ndarray], boxes: Boxes
) -> Iterator[tuple[Array, Matches]]:
    """Yield each candidate's results for one chunk after another."""
    cpu = on_cpu()
    size = 1 << 14 if cpu else 1 << 20
    space, goal, candidates = jax.device_put((space, goal, [np.float32(each) for each in candidates]))
    for chunk in _chunks(boxes, size):
        yield from (_score(space, goal, parameters, chunk, in_turn=cpu) for parameters in candidates)


def _chunks(boxes: Boxes, size: int) -> Iterator[Boxes]:
    """Yield `size` boxes at a time, in float32 on the device. Past the end they have no weight."""

    def sent(column: np.ndarray) -> Array:
        padded = np.empty(size, np.float32)
        with np.errstate(over="ignore"):
            padded[: len(column)], padded[len(column) :] = column, 0
        return jax.device_put(padded)

    ones = cache(lambda count: sent(np.ones(count, np.float32)))
    for start in range(0, len(boxes.w), size):
        part = boxes.take(slice(start, start + size))
        chunk = jax.tree.map(sent, part)
        yield chunk._replace(weights=ones(len(part.w))) if part.weights is None else chunk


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
        worth, reached = goal.hard(iou if goal.objective == "iou" else ratio), ratio > THRESHOLDS["ratio"]
        matched = ((fits > THRESHOLDS["ratio"]) & ~idle).sum(axis=0, dtype=fits.dtype)
        values = jnp.stack(
            [jnp.ones_like(iou), iou, iou >= THRESHOLDS["iou"], ratio * reached, reached, matched, worth]
        )
        return [part * boxes.weights[None] for part in (values, won)], Matches(
            iou, ratio, worth, winner.astype(jnp.int32)
        )

    rows = jax.tree.map(lambda column: column.reshape(-1, row_width(len(slots))), chunk)
    totals, matches = fold_rows(score_row, rows, in_turn=in_turn)
    return jnp.concatenate([total.sum(axis=1) for total in totals]), matches
