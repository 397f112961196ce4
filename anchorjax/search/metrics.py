"""Exact scores, from every box, in chunks of one shape so that no N compiles anything."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.geometry import LARGEST_SIDE
from anchorjax.search.device import map_rows, on_cpu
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
    """Score each set of parameters on all the boxes, in memory that does not grow with their number."""
    sums = np.zeros((len(candidates), 7 + len(space.levels)))
    for results in _sweep(space, goal, candidates, boxes):
        sums += jax.device_get([block_sums for block_sums, _ in results])
    means = (sums[:, 1:7] / sums[:, :1]).tolist()
    return [Tally(Metrics(*mean[:5]), mean[5], row[7:]) for mean, row in zip(means, sums, strict=True)]


def match_each(space: Space, goal: Goal, parameters: np.ndarray, boxes: Boxes) -> Matches:
    """Return how each box fares."""
    chunks = [jax.device_get(results[0][1]) for results in _sweep(space, goal, [parameters], boxes)]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(boxes.w)], *chunks)


def _sweep(
    space: Space, goal: Goal, candidates: Sequence[np.ndarray], boxes: Boxes
) -> Iterator[list[tuple[Array, Matches]]]:
    """Yield each candidate's results for one chunk after another, while the next is being scored."""
    cpu = on_cpu()
    size = 1 << 14 if cpu else 1 << 20
    space, goal, candidates = jax.device_put((space, goal, [np.float32(each) for each in candidates]))
    pending = None
    for start in range(0, len(boxes.w), size):
        chunk = jax.device_put(_chunk(boxes, start, size))
        results = [_score(space, goal, parameters, chunk, in_turn=cpu) for parameters in candidates]
        if pending:
            yield pending
        pending = results
    if pending:
        yield pending


def _chunk(boxes: Boxes, start: int, size: int) -> Boxes:
    """Return `size` boxes in float32. Past the end they have no weight."""

    def cut(column: np.ndarray) -> np.ndarray:
        part, padded = column[start : start + size], np.zeros(size, np.float32)
        with np.errstate(over="ignore"):
            padded[: len(part)] = part
        return padded

    if boxes.weights is None:
        boxes = boxes._replace(weights=np.broadcast_to(np.float32(1), len(boxes.w)))
    return jax.tree.map(cut, boxes)


@partial(jax.jit, static_argnames="in_turn")
def _score(
    space: Space, goal: Goal, parameters: Array, chunk: Boxes, *, in_turn: bool
) -> tuple[Array, Matches]:
    anchors = space.anchors(parameters)
    slots = jnp.arange(len(space.levels), dtype=parameters.dtype)[:, None]

    def best(boxes: Boxes) -> tuple[Array, ...]:
        boxes = boxes._replace(w=boxes.w.clip(max=LARGEST_SIDE), h=boxes.h.clip(max=LARGEST_SIDE))
        iou, ratio = space.iou(anchors, boxes), ratios(anchors, boxes)
        match = iou if goal.objective == "iou" else ratio
        winner = jnp.where(match == match.max(axis=0, keepdims=True), slots, len(slots) - 1).min(axis=0)
        matched = ((ratio > THRESHOLDS["ratio"]) & ~space.idle[:, None]).sum(axis=0, dtype=ratio.dtype)
        trained = ~((winner[None] == slots) & space.idle[:, None]).any(axis=0)
        return iou.max(axis=0) * trained, ratio.max(axis=0) * trained, matched, winner

    rows = jax.tree.map(lambda column: column.reshape(-1, 256), chunk)
    iou, ratio, matched, winner = (part.ravel() for part in map_rows(best, rows, in_turn=in_turn))
    worth = goal.hard(iou if goal.objective == "iou" else ratio)
    reached = ratio > THRESHOLDS["ratio"]
    values = [1, iou, iou >= THRESHOLDS["iou"], ratio * reached, reached, matched, worth]
    sums = jnp.stack([(value * chunk.weights).sum() for value in values])
    wins = jnp.where(winner[None] == slots, chunk.weights[None], 0).sum(axis=1)
    return jnp.concatenate([sums, wins]), Matches(iou, ratio, worth, winner.astype(jnp.int32))
