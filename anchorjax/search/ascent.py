"""Gradient ascent on the annealed soft objective, from many starts at once."""

from functools import lru_cache, partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from anchorjax.base.arguments import as_real, as_whole
from anchorjax.base.errors import InputError
from anchorjax.search.device import as_arguments, fold_rows, on_cpu, row_width
from anchorjax.search.moves import Moves
from anchorjax.search.objective import Goal
from anchorjax.search.space import LANES, Boxes, Space
from anchorjax.search.training import move_price

ROUND = 10  # Steps in one call of the compiled program, so that their number compiles nothing.

_DECAYS = (0.7, 0.95)  # Of Adam's two moments.


def _adam_step(slope: Any, moments: Any, *_: object) -> tuple[Any, Any]:
    mean = optax.tree.update_moment(slope, moments[0], _DECAYS[0], 1)
    square = optax.tree.update_moment(slope, moments[1], _DECAYS[1], 2)
    return -mean / (jnp.sqrt(square) + 1e-7), (mean, square)


# Adam, with its bias correction in the plan's rates. On the device, that is a tenth of the compiling.
ADAM = optax.GradientTransformation(lambda logs: (np.zeros(logs.shape, logs.dtype),) * 2, _adam_step)


class Schedule(NamedTuple):
    """A number of steps, and the first and last temperature and learning rate. Both fall geometrically."""

    steps: int
    temperatures: tuple[float, float]
    rates: tuple[float, float]

    @classmethod
    def checked(cls, steps: object, temperatures: Any) -> Self:
        """Return the schedule of a caller's refinement."""
        if np.shape(temperatures) != (2,):
            raise InputError(f"temperatures must be a pair, the first and the last; got {temperatures!r}")
        first, last = (as_real(value, "each temperature", 1e-6, 10) for value in temperatures)
        return cls(as_whole(steps, "steps", 1, 10**6), (first, last), rates=(0.1, 0.001))

    def plan(self, *, rated: bool) -> np.ndarray:
        """Return each step's temperature and the rate for `ADAM`. An optimiser with its own rate gets 1."""
        temperatures, rates = (np.geomspace(*ends, self.steps) for ends in (self.temperatures, self.rates))
        first, second = 1 - np.power.outer(_DECAYS, np.arange(1, self.steps + 1))
        return np.float32([temperatures, np.where(rated, rates * np.sqrt(second) / first, 1)]).T


class Ascent(NamedTuple):
    """For each start: its best parameters, their hard objective, and the soft objective at each step."""

    parameters: np.ndarray
    scores: np.ndarray
    history: np.ndarray


class Lanes(NamedTuple):
    """The cells that a program climbs on.

    Attributes:
        rows: The cells, from `in_lanes`.
        mix: (sets, columns) which columns count for each set of parameters: one set, or one for each lane.
        suits: (rows, k, columns) how well each anchor's level suits each cell, where that is scored.
        home_logs: The logs of the space's home, where a move has a price.
    """

    rows: Boxes
    mix: Any
    suits: Any = None
    home_logs: Any = None


class State(NamedTuple):
    """Where each lane is.

    Attributes:
        logs: Its log parameters.
        memory: The optimiser's.
        scored_logs: Those with the best hard score so far if that is kept, and else those of the last score.
        best_scores: That best score.
    """

    logs: Any
    memory: Any
    scored_logs: Any
    best_scores: Any = None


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
    caller's optimiser takes one start, and brings its own learning rate.
    """
    count, steps, share = len(starts), schedule.steps, LANES // len(starts)
    k, suits = len(space.levels), space.suits(cells) if goal.training else None
    rows, suits = jax.tree.map(lambda column: in_lanes(np.tile(column, count), k), (cells, suits))
    # Each lane climbs with the gradient of all the lanes of its start, so they stay equal.
    every = 1 if optimizer else share
    logs = np.log(starts).astype("f4").repeat(every, axis=0)
    mix = np.tile(np.eye(count).repeat(every, axis=0).repeat(share, axis=1), row_width(k) // LANES)
    plan = np.zeros((-(-steps // ROUND) * ROUND, 2), np.float32)
    plan[:, 0] = schedule.temperatures[1]
    plan[:steps] = schedule.plan(rated=optimizer is None)
    # Some optimisers start with weak types, for which the second round would be compiled again.
    state = State(logs, jax.tree.map(np.asarray, (optimizer or ADAM).init(jnp.asarray(logs))), logs)
    if goal.training is None:  # A soft match is above the real one, so the last step need not be the best.
        state = state._replace(best_scores=np.full(len(logs), -1, np.float32))
    lanes = Lanes(rows, mix, suits, np.log(space.home) if goal.training else None)
    problem, history = as_arguments((space, goal, lanes)), []
    climber = ADAM if optimizer is None else _first_like(optimizer, state)
    for part in plan.reshape(-1, ROUND, 2):
        state, soft = advance(*problem, state, part, optimizer=climber, in_turn=on_cpu())
        history.append(soft)
    curves = np.vstack(jax.device_get(history))[:steps, ::every].T
    last, scored = (np.asarray(each)[::every] for each in (state.logs, state.scored_logs))
    if goal.training:
        logs, scores = last, curves[:, -1] - move_price(scored, lanes.home_logs)
    else:
        logs, scores = scored, np.asarray(state.best_scores)[::every]
    order = np.argsort(-scores, kind="stable")
    return Ascent(np.exp(logs[order].astype(float)), scores[order], curves[order])


def require_optimizer(optimizer: object) -> None:
    """Raise `InputError` unless this is an optax optimiser, or None."""
    if not (optimizer is None or isinstance(optimizer, optax.GradientTransformation)):
        raise InputError(f"optimizer must be an optax optimiser, such as optax.adam(0.01); got {optimizer!r}")


def in_lanes(column: Any, k: int) -> Any:
    """Return `LANES` equal stretches of a column as rows. Lane l is every column l modulo `LANES`."""
    others = column.shape[:-1]
    return column.reshape(*others, LANES, -1).mT.reshape(*others, -1, row_width(k)).swapaxes(0, -2)


def _first_like(optimizer: optax.GradientTransformation, state: State) -> optax.GradientTransformation:
    """Return an earlier optimiser that does the same, if there was one. Each new object would be compiled."""
    try:
        text = jax.jit(optimizer.update).lower(state.logs, state.memory, state.logs).as_text()
    except TypeError:  # It needs the objective itself, as a line search does.
        return optimizer
    return _slot(text, jax.tree.structure(state.memory)).setdefault("first", optimizer)


@lru_cache(maxsize=32)
def _slot(*_: object) -> dict[str, Any]:
    return {}


@partial(jax.jit, static_argnames=("optimizer", "in_turn"))
def advance(
    space: Space,
    goal: Goal,
    lanes: Lanes,
    state: State,
    plan: Any,
    *,
    optimizer: optax.GradientTransformation,
    in_turn: bool,
) -> tuple[State, Array]:
    """Take one step for each (temperature, learning rate) of the plan.

    Each array that it makes costs a first call 10 ms of compiling, so the host does all that no step changes.
    """

    @jax.disable_jit()
    def priced(logs: Array) -> tuple[Array, Array]:
        """Return each set's anchors, and the price of moving there."""
        anchors = jax.vmap(space.anchors)(jnp.exp(logs))
        prices = move_price(logs, lanes.home_logs) if goal.training else jnp.zeros(len(logs))
        return anchors.astype(logs.dtype), prices.astype(logs.dtype)

    def measure(logs: Array, temperature: Array) -> tuple[Array, Array, Array]:
        """Return each set's soft and any hard objective; the soft total less prices; and its gradient."""
        (anchors, prices), pull_back = jax.vjp(priced, logs)
        # With a copy of the anchors for each column, a row needs no sum along it, which a CPU is slow at.
        columns = jnp.tile(anchors.transpose(2, 1, 0), (1, 1, lanes.mix.shape[1] // len(logs)))

        def slopes(row: tuple[Boxes, Any]) -> tuple[Array, None]:
            by_side, scores = jax.grad(_worth, has_aux=True)(tuple(columns), *row, space, goal, temperature)
            return jnp.vstack([*by_side, *scores]).astype(logs.dtype), None

        parts, _ = fold_rows(slopes, (lanes.rows, lanes.suits), in_turn=in_turn)
        # A product and not a scatter, which a GPU would add up in any order.
        sums = jnp.matmul(lanes.mix, parts.T, precision="highest").astype(logs.dtype)
        slope, sums = jnp.split(sums, [anchors[0].size], axis=1)
        (slope,) = pull_back((slope.reshape(len(logs), 2, -1).mT, -jnp.ones_like(prices)))
        return sums, (sums[:, 0] - prices).sum(), slope

    def step(state: State, setting: Array) -> tuple[State, Array]:
        temperature, rate = setting
        scores, gain, slope = measure(state.logs, temperature)
        if not isinstance(space, Moves):
            # Drop the part that pushes against a slanted bound. Adam scales each coordinate, and would stall.
            pushed = jnp.exp(state.logs + slope)
            slope += jnp.log(jax.vmap(space.project)(pushed) / pushed).astype(slope.dtype)
        if state.best_scores is None:
            state = state._replace(scored_logs=state.logs)
        else:
            better = scores[:, -1] > state.best_scores
            state = state._replace(
                scored_logs=jax.vmap(jnp.where)(better, state.logs, state.scored_logs),
                best_scores=jnp.where(better, scores[:, -1], state.best_scores),
            )
        updates, memory = optax.with_extra_args_support(optimizer).update(
            -slope,
            state.memory,
            state.logs,
            value=-gain,
            grad=-slope,
            value_fn=lambda logs: -measure(logs, temperature)[1],
        )
        moved = state.logs + jnp.where(jnp.isfinite(updates), rate * updates, 0)
        logs = jnp.log(jax.vmap(space.project)(jnp.exp(moved))).astype(moved.dtype)
        return state._replace(logs=logs, memory=memory), scores[:, 0]

    return lax.scan(step, state, plan)


@jax.disable_jit()  # Each of jnp's functions is jitted by itself, which only slows a trace around it.
def _worth(
    sides: tuple[Array, ...], cells: Boxes, suits: Any, space: Space, goal: Goal, temperature: Array
) -> tuple[Array, list[Array]]:
    """Return the soft objective, with each cell's part in it and, for the closest match, in the hard one."""
    if goal.training is None:
        matches = goal.match(space, sides, cells)
        worths = [goal.soft(matches, temperature), goal.hard(matches.max(axis=0))]
    else:
        worths = [goal.trained(space, sides, cells, suits, temperature)]
    parts = [worth * cells.weights for worth in worths]
    return parts[0].sum(), parts
