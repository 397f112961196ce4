"""Check the arguments of a function that may be traced: their shapes always, and their values if known."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.base.errors import InputError


def as_float(values: object) -> Array:
    """Return an array of at least float32, since areas overflow integers and half precision."""
    array = jnp.asarray(values)
    return array.astype(jnp.promote_types(array.dtype, jnp.float32))


def as_rows(values: object, name: str, width: int, *, ndim: int | None = None) -> Any:
    """Return floats for a jitted function, once their last axis is known to hold `width` numbers."""
    # Converting takes longer than a small kernel does, and `jit` takes these as they are.
    array: Any = values if _is_float(values) else as_float(values)
    if array.shape[-1:] != (width,) or ndim not in (None, array.ndim):
        expected = f"(N, {width})" if ndim == 2 else f"(..., {width})"
        raise InputError(f"{name} must have shape {expected}; got {array.shape}")
    return array


def as_pairs(wh: object, name: str) -> Any:
    """Return an (N, 2) array of floats."""
    return as_rows(wh, name, 2, ndim=2)


def _is_float(values: object) -> bool:
    return (type(values) is np.ndarray or isinstance(values, Array)) and values.dtype in (
        np.float32,
        np.float64,
    )


def as_array(values: Any, name: str) -> Any:
    """Return an array that a jitted function takes as one argument, without moving or copying it."""
    if isinstance(values, Array):
        return values
    try:
        try:
            array = np.asarray(values)
        except jax.errors.TracerArrayConversionError:
            return jnp.asarray(values)
    except TypeError, ValueError:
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
