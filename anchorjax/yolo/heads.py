"""The layouts in which a YOLO head comes."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_array


def channels_last(raw: Any) -> Array:
    """Turn a convolution's (..., A × (5 + C), H, W) output into the flat (..., H, W, A × (5 + C)).

    >>> channels_last(jnp.zeros((2, 75, 13, 26))).shape
    (2, 13, 26, 75)
    """
    head = as_array(raw, "raw")
    if head.ndim < 3:
        raise InputError(f"raw must have shape (..., channels, H, W); got {head.shape}")
    return jnp.moveaxis(head, -3, -1)


def split_shape(shape: tuple[int, ...], anchors: int, num_classes: int | None) -> tuple[int, ...]:
    """Return the (..., H, W, A, 5 + C) shape of a head that has that shape or is flat.

    Where the classes are not given, a flat head may have one batch axis at most. Otherwise a head with the
    wrong number of anchors could pass for a flat one.
    """
    if len(shape) >= 4 and shape[-2] == anchors and shape[-1] >= 5 and num_classes in (None, shape[-1] - 5):
        return shape
    if len(shape) >= 3:
        channels, spare = divmod(shape[-1], anchors)
        fits = len(shape) <= 4 and channels > 5 if num_classes is None else channels == 5 + num_classes
        if fits and not spare:
            return (*shape[:-1], anchors, channels)
    if num_classes is None:
        expected = f"{anchors} anchors must have shape (..., H, W, {anchors}, 5 + C)"
        flat = f"([batch,] H, W, {anchors} × (5 + C))"
    else:
        expected = f"{anchors} anchors and {num_classes} classes must have shape "
        expected += f"(..., H, W, {anchors}, {5 + num_classes})"
        flat = f"(..., H, W, {anchors * (5 + num_classes)})"
    raise InputError(
        f"a head with {expected} or {flat}; got {shape}. If its channels come first, use channels_last"
    )
