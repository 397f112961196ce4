"""The `prior_scaling` that a data set suggests."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
lazy from jaxtyping import Float

from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_boxes, known, per_box
from anchorjax.ssd.matching import as_priors, targets


def estimate_prior_scaling(
    boxes: Any, priors: Any, *, mask: Any = None, threshold: Any = 0.5, force_best: bool = True
) -> Float[Array, " 4"]:
    """Return the x, y, w, h scaling under which the offsets of the matched priors have unit variance.

    Args:
        boxes: Normalised corners: (images, N, 4) as `pad` gives them, or (boxes, 4) to match each box as if
            it had an image to itself.
        priors: (P, 4) normalised cx, cy, w, h.
        mask: False for padding.
        threshold: As in `match`.
        force_best: As in `match`.

    Raises:
        InputError: Too few priors match to show any spread. Under `jit` the scaling is then 0.
    """
    boxes = as_boxes(boxes)
    scaling = _spread(boxes, per_box(mask, "mask", boxes, True), as_priors(priors), threshold, force_best)
    if known(scaling) and not scaling.min() > 0:
        raise InputError(
            "the matched offsets have no spread, so they suggest no prior_scaling. "
            "Give more boxes, as corners between 0 and 1"
        )
    return scaling


@partial(jax.jit, static_argnames="force_best")
def _spread(boxes: Array, mask: Array, priors: Array, threshold: Array, force_best: bool) -> Array:
    def moments(image: tuple[Array, Array]) -> tuple[Array, Array, Array]:
        corners, real = image
        options = {"mask": real, "threshold": threshold, "force_best": force_best}
        found = targets(corners, jnp.ones(len(real)), priors, jnp.ones(4), **options)  # type: ignore[arg-type]
        matched = found.box_index[:, None] >= 0
        count = matched.sum(axis=0, dtype=found.offsets.dtype)
        mean = found.offsets.sum(axis=0) / jnp.maximum(count, 1)
        return count, mean, jnp.where(matched, (found.offsets - mean[None]) ** 2, 0).sum(axis=0)

    if not mask.size:
        return jnp.zeros(4)
    length = boxes.shape[-2] if boxes.ndim > 2 else 1
    counts, means, squares = jax.lax.map(moments, (boxes.reshape(-1, length, 4), mask.reshape(-1, length)))
    total = jnp.maximum(counts.sum(), 1)
    mean = (counts * means).sum(axis=0, keepdims=True) / total
    return jnp.sqrt((squares + counts * (means - mean) ** 2).sum(axis=0) / total)
