"""Boxes as offsets from priors, and back."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from jaxtyping import Float

from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_array, as_float, require_positive
from anchorjax.ops.geometry import LARGEST_LOG_SIZE, safe_divide
from anchorjax.ssd.parameters import PRIOR_SCALING


def encode(boxes: Any, priors: Any, prior_scaling: Any = PRIOR_SCALING) -> Float[Array, "*batch 4"]:
    """Return the x, y, w, h offsets that take each prior to its box.

    With the scaling p they are (x − aₓ) / (a_w·p₀) and ln(w / a_w) / p₂, and likewise for y and h. A box
    without area gets finite offsets.

    Args:
        boxes: (..., P, 4) normalised corners, one box for each prior.
        priors: (P, 4) normalised cx, cy, w, h.
        prior_scaling: x, y, w, h. These are Caffe's variances, and 1 ÷ torchvision's weights.

    >>> encode([[0.5, 0.25, 1.0, 0.75]], [[0.5, 0.5, 0.5, 0.5]]).tolist()
    [[5.0, 0.0, 0.0, 0.0]]
    """
    return _encode(*_paired(boxes, "boxes", priors), as_scaling(prior_scaling))


def decode(
    offsets: Any, priors: Any, prior_scaling: Any = PRIOR_SCALING, *, max_log_size: Any = LARGEST_LOG_SIZE
) -> Float[Array, "*batch 4"]:
    """Return the normalised corners that offsets from priors stand for. This inverts `encode`.

    Args:
        offsets: (..., P, 4) x, y, w, h.
        priors: (P, 4) normalised cx, cy, w, h.
        prior_scaling: x, y, w, h.
        max_log_size: The cap on ln(w / a_w). The default only keeps boxes finite; torchvision's is
            ln(1000 / 16).

    >>> decode([[5, 0, 0, 0]], [[0.5, 0.5, 0.5, 0.5]]).tolist()
    [[0.5, 0.25, 1.0, 0.75]]
    """
    return _decode(*_paired(offsets, "offsets", priors), as_scaling(prior_scaling), max_log_size)


def as_scaling(prior_scaling: Any) -> Any:
    """Return `prior_scaling` as an array, once it is known to be usable."""
    scaling = as_array(prior_scaling, "prior_scaling")
    if scaling.shape != (4,):
        raise InputError(f"prior_scaling must hold 4 numbers: x, y, w, h; got shape {scaling.shape}")
    require_positive(scaling, "prior_scaling")
    return scaling


def _paired(values: Any, name: str, priors: Any) -> tuple[Any, Any]:
    values, priors = as_array(values, name), as_array(priors, "priors")
    pairs = zip(values.shape[::-1], priors.shape[::-1], strict=False)
    if not values.shape[-1:] == priors.shape[-1:] == (4,) or any(
        a != b and 1 not in (a, b) for a, b in pairs
    ):
        raise InputError(
            f"{name} must have shape (..., P, 4), for priors of shape (P, 4); "
            f"got {values.shape} and {priors.shape}"
        )
    return values, priors


@jax.jit
def _encode(boxes: Array, priors: Array, scaling: Array) -> Array:
    boxes, priors = jnp.broadcast_arrays(as_float(boxes), as_float(priors))
    x0, y0, x1, y1 = jnp.unstack(boxes, axis=-1)
    x, y, w, h = jnp.unstack(priors, axis=-1)
    shifts = safe_divide((x0 + x1) / 2 - x, w), safe_divide((y0 + y1) / 2 - y, h)
    growths = safe_divide(x1 - x0, w), safe_divide(y1 - y0, h)
    logs = (jnp.log(jnp.maximum(growth, np.exp(-LARGEST_LOG_SIZE))) for growth in growths)
    return jnp.stack([offset / by for offset, by in zip((*shifts, *logs), scaling, strict=True)], axis=-1)


@jax.jit
def _decode(offsets: Array, priors: Array, scaling: Array, max_log_size: Array) -> Array:
    offsets, priors = jnp.broadcast_arrays(as_float(offsets), as_float(priors))
    offsets = offsets * jnp.broadcast_to(scaling, offsets.shape)
    centre = priors[..., :2] + offsets[..., :2] * priors[..., 2:]
    size = priors[..., 2:] * jnp.exp(jnp.minimum(offsets[..., 2:], max_log_size))
    # Both corners by broadcasting, which a CPU does faster than joining columns.
    halves = jnp.broadcast_to(jnp.array([[-0.5], [0.5]]), (*size.shape, 2))
    return (centre[..., None, :] + halves * size[..., None, :]).reshape(offsets.shape)
