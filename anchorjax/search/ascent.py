"""Gradient ascent on the annealed soft objective, from many starts at once."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from anchorjax.search.device import as_arguments, fold_rows, on_cpu, row_width
from anchorjax.search.objective import Goal
from anchorjax.search.space import LANES, Boxes, Space
from anchorjax.search.training import move_price

ROUND = 10  # Steps in one call of the compiled program, so that their number compiles nothing.

_ADAM = optax.chain(optax.scale_by_adam(b1=0.7, b2=0.95, eps=1e-7), optax.scale(-1.0))


class Schedule(NamedTuple):
    """A number of steps, and the first and last temperature and learning rate. Both fall geometrically."""

    steps: int
    temperatures: tuple[float, float]
    rates: tuple[float, float]


class Ascent(NamedTuple):
    """For each start: its best parameters, their hard objective, and the soft objective at each step."""

    parameters: np.ndarray
    scores: np.ndarray
    history: np.ndarray


class _State(NamedTuple):
    logs: Any
    memory: Any
    best_logs: Any
    best_scores: Any


def ascend(
    space: Space,
    goal: Goal,
    starts: np.ndarray,
    cells: Boxes,
    schedule: Schedule,
    optimizer: optax.GradientTransformation | None = None,
) -> Ascent:
    """Improve each start, and return them best first. The number of starts must divide `LANES`.

    Many starts on few cells and few starts on many have the same shapes, so they share one program. A
    caller's optimiser brings its own learning rate.
    """
    count, steps = len(starts), schedule.steps
    # Lane l is every column of `rows` whose index is l modulo LANES.
    width = row_width(len(space.levels))
    rows = jax.tree.map(lambda column: np.tile(column, count).reshape(LANES, -1).T.reshape(-1, width), cells)
    owners = np.arange(LANES, dtype=np.int32) // (LANES // count)
    # A caller's optimiser may look at all its parameters together, so it gets no padding.
    logs = np.log(np.resize(starts, (LANES, *starts.shape[1:])) if optimizer is None else starts).astype("f4")
    plan = np.zeros((-(-steps // ROUND) * ROUND, 2), np.float32)
    plan[:, 0] = schedule.temperatures[1]
    plan[:steps, 0] = _falling(*schedule.temperatures, steps)
    plan[:steps, 1] = _falling(*schedule.rates, steps) if optimizer is None else 1
    optimizer = optimizer or _ADAM
    problem = as_arguments((space, goal, rows, owners))
    state = _State(logs, _blank_memory(optimizer, logs), logs, np.full(len(logs), -1, np.float32))
    history = []
    for part in plan.reshape(-1, ROUND, 2):
        state, soft = _advance(*problem, state, part, optimizer=optimizer, in_turn=on_cpu())
        history.append(soft)
    best_logs, scores, history = jax.device_get((state.best_logs, state.best_scores, history))
    order = np.argsort(-scores[:count], kind="stable")
    return Ascent(np.exp(best_logs[order].astype(float)), scores[order], np.vstack(history)[:steps].T[order])


def _falling(first: float, last: float, steps: int) -> np.ndarray:
    return first * (last / first) ** (np.arange(steps) / max(steps - 1, 1))


def _blank_memory(optimizer: optax.GradientTransformation, logs: np.ndarray) -> Any:
    if optimizer is not _ADAM:
        return optimizer.init(jnp.asarray(logs))
    # Adam starts from zeros, and JAX would compile a program to make them.
    zeros = np.zeros_like(logs)
    return optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros), optax.EmptyState()


@partial(jax.jit, static_argnames=("optimizer", "in_turn"))
def _advance(
    space: Space,
    goal: Goal,
    rows: Boxes,
    owners: Array,
    state: _State,
    plan: Array,
    *,
    optimizer: optax.GradientTransformation,
    in_turn: bool,
) -> tuple[_State, Array]:
    """Take one step for each (temperature, learning rate) of the plan."""

    def measure(logs: Array, temperature: Array) -> tuple[Array, Array, Array]:
        """Return each start's soft and hard objective, and the gradient of the first."""
        anchors, pull_back = jax.vjp(
            lambda logs: jax.vmap(space.anchors)(jnp.exp(logs)).astype(logs.dtype), logs
        )
        # With a copy of the anchors for each column, a row needs no sum along it, which a CPU is slow at.
        columns = jnp.tile(anchors[owners].transpose(2, 1, 0), (1, 1, rows.w.shape[1] // LANES))

        def slopes(row: Boxes) -> Any:
            return jax.grad(_worth, has_aux=True)(tuple(columns), row, space, goal, temperature), None

        ((by_w, by_h), scores), _ = fold_rows(slopes, rows, in_turn=in_turn)
        parts = jnp.concatenate([jnp.stack(scores), by_w, by_h]).astype(logs.dtype)
        parts = parts.reshape(len(parts), -1, LANES).sum(axis=1).T
        # A masked sum and not a scatter, which a GPU would add up in any order.
        sums = jnp.where(owners[None, :, None] == jnp.arange(len(logs))[:, None, None], parts[None], 0).sum(1)
        slope = pull_back(sums[:, 2:].reshape(len(logs), 2, -1).mT)[0]
        if goal.training is None:
            return sums[:, 0], sums[:, 1], slope
        price, rise = jax.vmap(jax.value_and_grad(lambda logs: move_price(logs, jnp.log(space.home))))(logs)
        return sums[:, 0] - price, sums[:, 1] - price, slope - rise.astype(slope.dtype)

    def step(state: _State, setting: Array) -> tuple[_State, Array]:
        temperature, rate = setting
        soft, hard, slope = measure(state.logs, temperature)
        # Drop the part that pushes against a bound. Adam scales each coordinate, and would else stall there.
        pushed = jnp.exp(state.logs + slope)
        slope += jnp.log(jax.vmap(space.project)(pushed) / pushed).astype(slope.dtype)
        better = hard > state.best_scores
        updates, memory = optax.with_extra_args_support(optimizer).update(
            -slope,
            state.memory,
            state.logs,
            value=-soft.sum(),
            grad=-slope,
            value_fn=lambda logs: -measure(logs, temperature)[0].sum(),
        )
        moved = state.logs + jnp.where(jnp.isfinite(updates), rate * updates, 0)
        logs = jnp.log(jax.vmap(space.project)(jnp.exp(moved))).astype(moved.dtype)
        best_logs = jax.vmap(jnp.where)(better, state.logs, state.best_logs)
        return _State(logs, memory, best_logs, jnp.where(better, hard, state.best_scores)), soft

    return lax.scan(step, state, plan)


def _worth(
    sides: tuple[Array, ...], cells: Boxes, space: Space, goal: Goal, temperature: Array
) -> tuple[Array, tuple[Array, Array]]:
    """Return the soft objective, with each cell's part in it and in the hard one."""
    if goal.training is not None:  # It is sharp enough, at the last temperatures, to stand for both.
        worth = goal.trained(space, sides, cells, temperature) * cells.weights
        return worth.sum(), (worth, worth)
    matches = goal.match(space, sides, cells)
    soft, hard = (
        goal.soft(matches, temperature) * cells.weights,
        goal.hard(matches.max(axis=0)) * cells.weights,
    )
    return soft.sum(), (soft, hard)
