"""Maps and reductions, each in one form for a CPU and, where that differs, another for an accelerator."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

_FEW = 6  # One row in this many.


def over_images(function: Callable[..., Any], batch_ndim: int) -> Callable[..., Any]:
    """Map a function of one image over that many leading axes of all its arguments."""
    for _ in range(batch_ndim):
        function = jax.vmap(function)
    return function


def loop_over_images(function: Callable[..., Any], batch_ndim: int) -> Callable[..., Any]:
    """Do what `over_images` does, for a function with a loop whose length differs between images.

    A CPU takes the images in turn, so that each pays for its own loop alone and stays in the cache. An
    accelerator takes them together.
    """
    if not batch_ndim:
        return function
    inner = loop_over_images(function, batch_ndim - 1)

    def in_turn(*arguments: Any) -> Any:
        return jax.lax.map(lambda one: inner(*one), arguments)

    together = over_images(function, batch_ndim)
    return lambda *arguments: jax.lax.platform_dependent(*arguments, cpu=in_turn, default=together)


def sum_over_masked(function: Callable[..., Array], mask: Array, *columns: Array) -> Array:
    """Sum the (terms, rows) that a function makes of the columns' rows, over those under a mask of any shape.

    Where few are under it, a CPU picks them out first.
    """
    columns = tuple(column.reshape(mask.size, *column.shape[mask.ndim :]) for column in columns)
    mask, few = mask.ravel(), mask.size // _FEW

    def whole(mask: Array, *columns: Array) -> Array:
        return jnp.where(mask[None], function(*columns), 0).sum(axis=1)

    def picked(mask: Array, *columns: Array) -> Array:
        (rows,) = jnp.nonzero(mask, size=few)
        return whole(jnp.arange(few) < mask.sum(), *(column[rows] for column in columns))

    def either(mask: Array, *columns: Array) -> Array:
        # Without checkpoints, a gradient would fill the memory of both branches.
        return jax.lax.cond(mask.sum() <= few, jax.checkpoint(picked), jax.checkpoint(whole), mask, *columns)

    return jax.lax.platform_dependent(mask, *columns, cpu=either if few else whole, default=whole)


def unfused(function: Callable[[Array], Any], rows: Array) -> Any:
    """Call a function where XLA cannot merge it with the reshapes around it: on a CPU, inside a conditional.

    Merged, its innermost loops run over a few anchors and classes, and a CPU does not vectorise them.
    """
    return jax.lax.platform_dependent(
        rows,
        cpu=lambda rows: jax.lax.cond(jnp.isnan(rows[:1]).any(), function, function, rows),
        default=function,
    )


def first_largest(values: Array) -> tuple[Array, Array]:
    """Return the largest of a vector and its first index, by two plain reductions, which outrun `argmax`."""
    largest = values.max()
    return largest, jnp.min(jnp.where(values == largest, jnp.arange(len(values)), len(values) - 1))
