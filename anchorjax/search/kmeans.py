"""K-means++ on weighted cells, with all restarts in one compiled program."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
lazy from jaxtyping import Float

from anchorjax.base.errors import require_choice
from anchorjax.search.objective import shape_ious
from anchorjax.search.space import Boxes

DISTANCES = ("iou", "euclidean")
UPDATES = ("median", "mean")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Rule:
    """How to iterate, and when to stop: at the cap, or when no side moves by `tolerance` of itself."""

    distance: str = field(metadata={"static": True})
    update: str = field(metadata={"static": True})
    max_iterations: Any
    tolerance: Any

    @classmethod
    def checked(cls, distance: str, update: str | None, max_iterations: Any, tolerance: Any) -> Self:
        """Return the rule that a caller's values describe. Under IoU, medians score higher than means."""
        update = ("median" if distance == "iou" else "mean") if update is None else update
        require_choice("distance", distance, DISTANCES)
        require_choice("update", update, UPDATES)
        return cls(distance, update, max_iterations, tolerance)


class Clusters(NamedTuple):
    """The outcome of each restart: its centres, its mean loss, its iterations and whether it converged."""

    centres_wh: Array
    loss: Array
    iterations: Array
    converged: Array


def candidates(k: int) -> int:
    """Return how many candidates seeding draws for each centre."""
    return 2 + int(math.log(k))


def draws(rng: np.random.Generator, restarts: int, k: int) -> np.ndarray:
    """Return the uniform numbers that seeding needs: a few candidates for each centre of each restart."""
    return rng.random((restarts, k, candidates(k)), dtype=np.float32)


def ranks(cells: Boxes) -> np.ndarray:
    """Return the (2, cells) order of the cells by width and by height, which medians need."""
    return np.argsort([cells.w, cells.h], axis=1, kind="stable").astype(np.int32)


@jax.jit
def cluster(cells: Boxes, order: Array, uniforms: Array, rule: Rule) -> Clusters:
    """Seed and iterate each restart, from its (k, candidates) uniforms."""
    return jax.vmap(lambda row: iterate(cells, order, seed_centres(cells, row, rule.distance)[1], rule))(
        uniforms
    )


@jax.jit
def seeds(cells: Boxes, uniforms: Array) -> tuple[Array, Array]:
    """Return what `seed_centres` does under IoU, for each restart."""
    return jax.vmap(lambda row: seed_centres(cells, row, "iou"))(uniforms)


def seed_centres(cells: Boxes, uniforms: Float[Array, "k candidates"], distance: str) -> tuple[Array, Array]:
    """Return each cell's squared distance from the nearest centre, and the (k, 2) centres.

    Candidates are drawn by weight × that distance, and the best is kept each time.
    """
    wh = jnp.stack([cells.w, cells.h], axis=1)

    def add(nearest: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        first, numbers = step
        odds = cells.weights * jnp.where(first | ~(cells.weights * nearest).any(), 1, nearest)
        below = jnp.cumsum(odds)
        reached = (below[None] >= numbers[:, None] * below[-1]) & (odds[None] > 0)
        candidates = wh[reached.argmax(axis=1)]
        options = _distances(candidates, cells, distance) ** 2
        options = jnp.where(first, options, jnp.minimum(options, nearest[None]))
        # The first centre is left to chance, or every restart would begin in the middle.
        best = jnp.where(first, 0, (options * cells.weights[None]).sum(axis=1).argmin())
        return options[best], candidates[best]

    return lax.scan(add, jnp.ones_like(cells.w), (jnp.arange(len(uniforms)) == 0, uniforms))


@jax.jit
def iterate(cells: Boxes, order: Array, centres: Array, rule: Rule) -> Clusters:
    """Run Lloyd's iteration until it converges or reaches the cap."""
    wh = jnp.stack([cells.w, cells.h])
    slots = jnp.arange(len(centres))

    def step(state: Clusters) -> Clusters:
        distances = _distances(state.centres_wh, cells, rule.distance)
        nearest = distances.min(axis=0)
        owner = jnp.where(distances == nearest[None], slots[:, None], len(slots) - 1).min(axis=0)
        shares = jnp.where(owner[None] == slots[:, None], cells.weights[None], 0)
        empty = ~shares.any(axis=1)
        middles = (
            _medians(wh, order, owner, cells.weights, slots)
            if rule.update == "median"
            else _means(wh, shares)
        )
        moved = jnp.where(empty[:, None], state.centres_wh, middles)
        # One empty cluster in each step moves to the cell that is served worst.
        need = cells.weights * nearest**2
        reseed = empty & (slots == empty.argmax()) & (need.max() > 1e-12)
        moved = jnp.where(reseed[:, None], wh[:, need.argmax()][None], moved)
        still = (jnp.abs(moved - state.centres_wh) <= rule.tolerance * state.centres_wh).all()
        loss = need.sum() if rule.distance == "euclidean" else (cells.weights * nearest).sum()
        return Clusters(moved, loss, state.iterations + 1, still)

    start = Clusters(centres, jnp.zeros((), centres.dtype), jnp.int32(0), jnp.bool_(False))
    return lax.while_loop(
        lambda state: ~state.converged & (state.iterations < rule.max_iterations), step, start
    )


def _distances(centres_wh: Array, cells: Boxes, distance: str) -> Float[Array, "k cells"]:
    if distance == "iou":
        return 1 - shape_ious(centres_wh.T, cells)
    unit = jnp.exp((cells.weights * jnp.log(cells.w)).sum())  # Keeps the squares within range.
    across, down = cells.w[None] - centres_wh[:, :1], cells.h[None] - centres_wh[:, 1:]
    return jnp.minimum(jnp.hypot(across, down) / unit, 1e15)


def _means(wh: Array, shares: Array) -> Float[Array, "k 2"]:
    total = shares.sum(axis=1, keepdims=True)
    return (shares[:, None] * wh[None]).sum(axis=2) / jnp.where(total > 0, total, 1)


def _medians(wh: Array, order: Array, owner: Array, weights: Array, slots: Array) -> Float[Array, "k 2"]:
    rising = jnp.take_along_axis(wh, order, axis=1)[None]
    below = jnp.cumsum(jnp.where(owner[order][None] == slots[:, None, None], weights[order][None], 0), axis=2)
    half = below[..., -1:] / 2
    lower = jnp.where(below >= half * (1 - 1e-5), rising, jnp.inf).min(axis=2)
    upper = jnp.where(below >= half * (1 + 1e-5), rising, jnp.inf).min(axis=2)
    return (lower + upper) / 2
