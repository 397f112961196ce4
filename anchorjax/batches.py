"""Batches of padded boxes: making them, checking them, and running a one-image function over them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.errors import InputError

FARTHEST = 1e9  # No coordinate of a real box comes near this, and its square is far inside float32.
_FEW = 6  # One row in this many.
LARGEST_LOG_SIZE = 20.0  # 5e8 anchors wide: past any real box, and its area is still finite.


class Padded(NamedTuple):
    """(images, N, 4) boxes, their (images, N) labels, and a mask that is true for the real ones."""

    boxes: np.ndarray
    labels: np.ndarray
    mask: np.ndarray


def pad(boxes: Any, labels: Any, image_index: Any, *, images: int = 0, length: int = 1) -> Padded:
    """Sort a flat list of boxes into one row per image, on the host. No box is dropped.

    Args:
        boxes: (boxes, 4), in any layout.
        labels: (boxes,) classes.
        image_index: (boxes,) the row of each box, from 0.
        images: The least number of rows, for sets whose last images are empty.
        length: The least length of a row. One length for all batches means one compilation.

    >>> pad([[0, 0, 2, 2], [1, 1, 3, 3], [0, 0, 5, 5]], [7, 8, 9], [1, 0, 1]).labels.tolist()
    [[8, 0], [7, 9]]
    """
    corners, classes = np.asarray(boxes, np.float32), np.asarray(labels, np.int32)
    rows = np.asarray(image_index, np.intp)
    corners = corners if corners.size else corners.reshape(0, 4)
    if not corners.shape == (*classes.shape, 4) == (rows.size, 4) == (*rows.shape, 4) or np.any(rows < 0):
        raise InputError(
            "boxes, labels and image_index must have shapes (N, 4), (N,) and (N,), with no index below 0; "
            f"got {corners.shape}, {classes.shape} and {rows.shape}"
        )
    counts = np.bincount(rows, minlength=images)
    mask = np.arange(counts.max(initial=length)) < counts[:, None]
    padded = Padded(np.zeros((*mask.shape, 4), np.float32), np.zeros(mask.shape, np.int32), mask)
    order = np.argsort(rows, kind="stable")
    padded.boxes[mask], padded.labels[mask] = corners[order], classes[order]
    return padded


def as_array(values: Any, name: str) -> Any:
    """Return an array that a jitted function takes as one argument, without moving or copying it."""
    if isinstance(values, Array):
        return values
    try:
        try:
            array = np.asarray(values)
        except jax.errors.TracerArrayConversionError:
            return jnp.asarray(values)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array, or lists of equal length") from None
    if array.dtype.kind in "OSUc":
        raise InputError(f"{name} must hold real numbers; got {array.dtype}")
    return array


def as_boxes(boxes: Any, name: str = "boxes") -> Any:
    """Return (..., N, 4) boxes. An empty list is an image without boxes."""
    array = as_array(boxes, name)
    array = array.reshape(0, 4) if array.shape == (0,) else array
    if array.ndim < 2 or array.shape[-1] != 4:
        raise InputError(f"{name} must have shape (..., N, 4); got {array.shape}")
    return array


def per_box(values: Any, name: str, boxes: Any, default: Any = None) -> Any:
    """Return one value for each of (..., N, 4) boxes; `default` for all of them if `values` is None."""
    array = as_array(np.full(boxes.shape[:-1], default) if values is None else values, name)
    if array.shape != boxes.shape[:-1]:
        raise InputError(f"{name} must have shape {boxes.shape[:-1]}, one for each box; got {array.shape}")
    return array


def known(*arrays: Any) -> bool:
    """Tell whether the values can be read now, which they cannot under `jit` or `vmap`."""
    return not any(isinstance(array, jax.core.Tracer) for array in arrays)


def require_positive(values: Any, name: str) -> None:
    """Raise `InputError` unless all the values are finite and above 0. Traced values pass."""
    if known(values) and not np.all(np.isfinite(array := np.asarray(values)) & (array > 0)):
        raise InputError(f"{name} must be finite and above 0; got {array.tolist()}")


def require_labels(labels: Any, mask: Any, *, first: int, count: float = math.inf) -> None:
    """Raise `InputError` unless the labels under `mask` lie in [first, count). Traced values pass."""
    if not known(labels, mask):
        return
    used = np.asarray(labels)[np.asarray(mask, bool)]
    if used.size and used.min() < first:
        reason = "0 is the background" if first else "padding is marked by mask"
        raise InputError(f"labels must start at {first}, since {reason}; got {used.min()}")
    if used.size and used.max() >= count:
        raise InputError(f"the head has {count} classes, counted from 0, but a box has label {used.max()}")


def usable_boxes(boxes_xyxy: Array, mask: Array) -> tuple[Array, Array]:
    """Return the boxes, with a unit box for each that is masked, empty or not finite, and which are real."""
    x0, y0, x1, y1 = jnp.unstack(boxes_xyxy, axis=-1)
    inside = (x0 > -FARTHEST) & (y0 > -FARTHEST) & (x1 < FARTHEST) & (y1 < FARTHEST)
    usable = mask.astype(bool) & inside & (x1 > x0) & (y1 > y0)
    unit = jnp.broadcast_to(jnp.array([0, 0, 1, 1], boxes_xyxy.dtype), boxes_xyxy.shape)
    return jnp.where(usable[..., None], boxes_xyxy, unit), usable


def used_length(mask: Array) -> Array:
    """Return how far into one image's row the last real box lies, so that loops can skip the padding."""
    return jnp.max(jnp.where(mask, jnp.arange(1, len(mask) + 1), 0), initial=0)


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
