"""The L2 normalisation of SSD's first feature layer."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_array, as_float

EPSILON = 1e-10  # Under the root, as in Caffe.


def l2_normalize(features: Any, scale: Any = 20.0, *, axis: int = -1) -> Array:
    """Give each location's channels the length 1, then multiply them by a learned scale.

    Args:
        features: A feature map.
        scale: One number, or one for each channel. Caffe and torchvision start it at 20.
        axis: The axis of the channels. Static under `jit`.

    >>> l2_normalize([[3.0, 4.0]], [10, 20]).round().tolist()
    [[6.0, 16.0]]
    """
    features, scale = as_array(features, "features"), as_array(scale, "scale")
    if not -features.ndim <= axis < features.ndim or scale.shape not in ((), (features.shape[axis],)):
        raise InputError(
            f"scale must be one number, or one for each channel on axis {axis}; "
            f"got shape {scale.shape} for features of shape {features.shape}"
        )
    return _l2_normalize(features, scale, axis)


@partial(jax.jit, static_argnames="axis")
def _l2_normalize(features: Array, scale: Array, axis: int) -> Array:
    shape = [1] * features.ndim
    shape[axis] = -1
    wide = as_float(features)
    scaled = wide * jax.lax.rsqrt((wide**2).sum(axis, keepdims=True) + EPSILON) * scale.reshape(shape)
    return scaled.astype(features.dtype) if jnp.issubdtype(features.dtype, jnp.floating) else scaled
