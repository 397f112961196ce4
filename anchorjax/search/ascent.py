"""Gradient ascent on the annealed soft objective, from many starts at once."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from anchorjax.search.device import map_rows, on_cpu
from anchorjax.search.objective import Goal
from anchorjax.search.space import LANES, Boxes, Space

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
    lanes = jax.tree.map(lambda column: np.tile(column, count).reshape(LANES, -1), cells)
    owners = np.arange(LANES, dtype=np.int32) // (LANES // count)
    # A caller's optimiser may look at all its parameters together, so it gets no padding.
    logs = np.log(np.resize(starts, (LANES, *starts.shape[1:])) if optimizer is None else starts).astype("f4")
    plan = np.zeros((-(-steps // ROUND) * ROUND, 2), np.float32)
    plan[:, 0] = schedule.temperatures[1]
    plan[:steps, 0] = np.geomspace(*schedule.temperatures, steps)
    plan[:steps, 1] = np.geomspace(*schedule.rates, steps) if optimizer is None else 1
    optimizer = optimizer or _ADAM
    problem = jax.device_put((space, goal, lanes, owners))
    state = _State(logs, _blank_memory(optimizer, logs), logs, np.full(len(logs), -1, np.float32))
    history = []
    for part in plan.reshape(-1, ROUND, 2):
        state, soft = _advance(*problem, state, part, optimizer=optimizer, in_turn=on_cpu())
        history.append(soft)
    best_logs, scores, history = jax.device_get((state.best_logs, state.best_scores, history))
    order = np.argsort(-scores[:count], kind="stable")
    return Ascent(np.exp(best_logs[order].astype(float)), scores[order], np.vstack(history)[:steps].T[order])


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
    lanes: Boxes,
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

        def lane(row: tuple[Array, Boxes]) -> Array:
            (soft, hard), slope = jax.value_and_grad(_scores, has_aux=True)(*row, space, goal, temperature)
            return jnp.concatenate([jnp.stack([soft, hard]), slope.ravel()])

        anchors, pull_back = jax.vjp(lambda logs: jax.vmap(space.anchors)(jnp.exp(logs)), logs)
        parts = map_rows(lane, (anchors[owners], lanes), in_turn=in_turn)
        # A masked sum and not a scatter, which a GPU would add up in any order.
        sums = jnp.where(owners[None, :, None] == jnp.arange(len(logs))[:, None, None], parts[None], 0).sum(1)
        return sums[:, 0], sums[:, 1], pull_back(sums[:, 2:].reshape(anchors.shape))[0]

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


def _scores(
    anchors: Array, cells: Boxes, space: Space, goal: Goal, temperature: Array
) -> tuple[Array, Array]:
    matches = goal.match(space, anchors, cells)
    soft, hard = goal.soft(matches, temperature), goal.hard(matches.max(axis=0))
    return (soft * cells.weights).sum().astype(anchors.dtype), (hard * cells.weights).sum().astype(
        anchors.dtype
    )
