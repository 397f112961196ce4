"""Pure functions for programs of your own: `jit` and `vmap` work, over keys and over padded data sets.

They are the kernels that `fit` runs, on the boxes as they are. So their time grows with N, and a new N
compiles again: `summarize` pools many boxes into a few. A box of weight 0 is padding, of any size.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from anchorjax.base.arguments import as_count
from anchorjax.base.errors import InputError, require_choice
from anchorjax.ops.arguments import as_float, as_pairs
from anchorjax.search import ascent, metrics
from anchorjax.search import kmeans as lloyd
from anchorjax.search.device import on_cpu, row_width
from anchorjax.search.metrics import Metrics
from anchorjax.search.objective import THRESHOLDS, Goal
from anchorjax.search.shapes import Shapes
from anchorjax.search.space import Boxes

__all__ = ["Clusters", "Refined", "evaluate", "kmeans", "refine"]


class Clusters(NamedTuple):
    """The (k, 2) centres by area, their mean distance from the boxes, and how the iteration ended."""

    anchors: Array
    loss: Array
    iterations: Array
    converged: Array


class Refined(NamedTuple):
    """The best (k, 2) anchors of any step, their objective, and the soft objective at each step."""

    anchors: Array
    score: Array
    history: Array


def kmeans(
    key: Array,
    wh: Any,
    k: int = 9,
    weights: Any = None,
    *,
    distance: str = "iou",
    update: str | None = None,
    max_iterations: Any = 100,
    tolerance: Any = 1e-4,
) -> Clusters:
    """Seed by greedy K-means++ and iterate, once. For restarts, `vmap` over keys.

    Args:
        key: A JAX random key.
        wh: (N, 2) sizes in any unit.
        k: How many clusters. Static under `jit`, as are `distance` and `update`.
        weights: (N,) how much each box counts.
        distance: "iou" or "euclidean".
        update: "median" (the default under IoU) or "mean".
        max_iterations: The cap on the iterations.
        tolerance: It has converged when no side moves by more than this share of itself.

    >>> kmeans(jax.random.key(0), [[10, 20], [12, 22], [14, 30], [80, 40]], 2).anchors.tolist()
    [[12.0, 22.0], [80.0, 40.0]]
    """
    rule = lloyd.Rule.checked(distance, update, max_iterations, tolerance)
    return _kmeans(key, *_arrays(wh, weights), rule, k=as_count(k))


def refine(
    wh: Any,
    anchors: Any,
    weights: Any = None,
    *,
    objective: str = "iou",
    recall_weight: Any = 0.1,
    threshold: Any = None,
    optimizer: optax.GradientTransformation | None = None,
    steps: int = 200,
    temperatures: tuple[float, float] = (0.03, 0.001),
) -> Refined:
    """Climb the soft objective of plain clusters in log space. Anchors keep their order, unrounded.

    Args:
        wh: (N, 2) sizes.
        anchors: (k, 2) the start, in the same unit.
        weights: (N,) how much each box counts.
        objective: The match: "iou" or "ratio". Static under `jit`, as are the last three.
        recall_weight: The weight of the share of boxes past the threshold.
        threshold: By default 0.5 for IoU, and 0.25 for the ratio.
        optimizer: Any optax optimiser; by default Adam with a falling rate.
        steps: How many steps to take.
        temperatures: The first and the last temperature of `soft_objective`.

    >>> round(float(refine([[10, 20], [80, 40]], [[14, 14], [60, 60]], recall_weight=0).score), 2)
    1.0
    """
    require_choice("objective", objective, THRESHOLDS)
    goal = Goal(objective, recall_weight, THRESHOLDS[objective] if threshold is None else threshold)
    plan = ascent.Schedule.checked(steps, temperatures).plan(rated=optimizer is None)
    ascent.require_optimizer(optimizer)
    return _refine(*_arrays(wh, weights), _anchors(anchors), goal, plan, optimizer, in_turn=on_cpu())


def evaluate(wh: Any, anchors: Any, weights: Any = None) -> Metrics:
    """Return the metrics of (k, 2) anchors on (N, 2) sizes, each as an array.

    >>> float(evaluate([[10, 10], [10, 40]], [[10, 10]]).mean_iou)
    0.625
    """
    return _evaluate(*_arrays(wh, weights), _anchors(anchors), in_turn=on_cpu())


def _arrays(wh: Any, weights: Any) -> tuple[Any, Any]:
    if not len(wh := as_pairs(wh, "wh")):
        raise InputError("wh is empty")
    if weights is not None and (weights := as_float(weights)).shape != (len(wh),):
        raise InputError(f"weights must have shape ({len(wh)},), one for each box; got {weights.shape}")
    return wh, weights


def _anchors(anchors: Any) -> Any:
    as_count(len(anchors := as_pairs(anchors, "anchors")))
    return anchors


def _boxes(wh: Array, weights: Array | None, k: int) -> Boxes:
    """Return whole rows of boxes whose weights sum to 1. Padding takes the size of a real box."""
    weights = jnp.ones(len(wh), wh.dtype) if weights is None else weights.astype(wh.dtype)
    spare = -len(wh) % row_width(k)
    wh, weights = jnp.pad(wh, ((0, spare), (0, 0))), jnp.pad(weights, (0, spare))
    wh = jnp.where(weights[:, None] > 0, wh, wh[weights.argmax()][None])
    return Boxes(wh[:, 0], wh[:, 1], weights / weights.sum())


@partial(jax.jit, static_argnames="k")
def _kmeans(key: Array, wh: Array, weights: Array | None, rule: lloyd.Rule, *, k: int) -> Clusters:
    boxes, uniforms = _boxes(wh, weights, k), jax.random.uniform(key, (k, lloyd.candidates(k)), wh.dtype)
    order = jnp.argsort(jnp.stack([boxes.w, boxes.h]), axis=1)
    centres, *rest = lloyd.iterate(boxes, order, lloyd.seed_centres(boxes, uniforms, rule.distance)[1], rule)
    return Clusters(centres[jnp.argsort(centres.prod(axis=1))], *rest)


@partial(jax.jit, static_argnames=("optimizer", "in_turn"))
def _refine(
    wh: Array,
    weights: Array | None,
    anchors: Array,
    goal: Goal,
    plan: Array,
    optimizer: Any,
    *,
    in_turn: bool,
) -> Refined:
    k, logs, optimizer = len(anchors), jnp.log(anchors)[None], optimizer or ascent.ADAM
    rows = jax.tree.map(lambda column: ascent.in_lanes(column, k), _boxes(wh, weights, k))
    state = ascent.State(logs, optimizer.init(logs), logs, jnp.full(1, -1, logs.dtype))
    lanes = ascent.Lanes(rows, np.ones((1, row_width(k)), np.float32))
    state, history = ascent.advance(
        Shapes.free(k), goal, lanes, state, plan, optimizer=optimizer, in_turn=in_turn
    )
    return Refined(jnp.exp(state.scored_logs[0]), state.best_scores[0], history[:, 0])


@partial(jax.jit, static_argnames="in_turn")
def _evaluate(wh: Array, weights: Array | None, anchors: Array, *, in_turn: bool) -> Metrics:
    return metrics.traced_metrics(
        Shapes.free(len(anchors)), anchors, _boxes(wh, weights, len(anchors)), in_turn=in_turn
    )
