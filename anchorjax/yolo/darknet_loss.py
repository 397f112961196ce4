"""The loss of YOLOv3."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.ops.geometry import exceeds, iou_of
from anchorjax.ops.loops import loop_over_images, over_images
from anchorjax.ops.padding import used_length
from anchorjax.yolo.coding import corners_in_cells
from anchorjax.yolo.losses import Loss, bounded, by_slot, checked_heads, class_loss, cross_entropy
from anchorjax.yolo.records import LevelTargets, Targets, at_cells, held_claims, holders


def loss_v3(heads: Any, targets: Targets, *, ignore_thresh: Any = 0.7) -> Loss:
    """Return YOLOv3's loss, summed over each image's slots and averaged over the images.

    Its gradient is the one that Darknet writes down: cross-entropy on x, y, objectness and classes, half the
    squared error on w and h, and the weight 2 − w·h on the coordinates. Where boxes share a slot, the last
    gives the coordinates, and all give their class.

    Args:
        heads: Each level's logits, in the order of the strides: (..., H, W, A, 5 + C) or flat.
        targets: From `encode`.
        ignore_thresh: A free slot is not penalised if its prediction has an IoU above this with any box.
    """
    return _loss_v3(checked_heads(heads, targets), targets, ignore_thresh)


@jax.jit
def _loss_v3(heads: tuple[Array, ...], targets: Targets, ignore_thresh: Array) -> Loss:
    batch_ndim, parts = len(targets.batch_shape), jnp.zeros(3)
    for head, level in zip(heads, targets.levels, strict=True):
        head = by_slot(head, level)
        logits = jax.lax.stop_gradient(head[..., :4])
        best = loop_over_images(_best_overlap, batch_ndim)(logits, level, targets.boxes, targets.usable)
        sums = over_images(_v3_sums, batch_ndim)(head, level, targets.labels, exceeds(best, ignore_thresh))
        parts += sums.reshape(-1, 3).mean(axis=0)
    return Loss(parts.sum(), *parts)


def _best_overlap(logits: Array, level: LevelTargets, boxes: Array, usable: Array) -> Array:
    """Return the (H, W, A) best IoU of each slot's prediction with any box of one image."""
    anchors, boxes = jax.lax.stop_gradient((level.anchors, boxes / level.grid.stride_xy[0]))
    corners = corners_in_cells(logits, anchors, level.style).reshape(-1, 4).T

    def overlap(index: Array) -> Array:
        return iou_of(corners.T, boxes[index]) * usable[index]

    def in_turn() -> Array:
        blank = jnp.zeros_like(corners[0])
        return jax.lax.fori_loop(0, used_length(usable), lambda i, best: jnp.maximum(best, overlap(i)), blank)

    def at_once() -> Array:  # A GPU waits for the host in each round of a loop whose length it must read.
        return jax.vmap(overlap)(jnp.arange(len(boxes))).max(axis=0)

    if not len(boxes):
        return jnp.zeros(logits.shape[:-1])
    return jax.lax.platform_dependent(cpu=in_turn, default=at_once).reshape(logits.shape[:-1])


def _v3_sums(head: Array, level: LevelTargets, labels: Array, ignored: Array) -> Array:
    style, holder, held = level.style, holders(level), held_claims(level)
    logits = bounded(at_cells(head, level))
    boxes = jnp.broadcast_to(level.boxes[:, :, None], (*held.shape, 4))
    centre = cross_entropy(logits[..., :2], style.centre_share(boxes[..., :2]))
    size = (logits[..., 2:4] - style.size_logits(boxes[..., 2:], level.anchors)) ** 2 / 2
    weight = 2 - jnp.minimum(boxes[..., 2] * boxes[..., 3] / math.prod(level.grid.shape_wh), 1)
    objectness = cross_entropy(bounded(head[..., 4]), holder >= 0)
    wanted = _classes_of_claimants(level, holder, labels, head.shape[-1] - 5)
    return jnp.stack(
        [
            _masked_sum(weight * (centre + size).sum(axis=-1), held),
            _masked_sum(objectness, (holder >= 0) | ~ignored),
            _masked_sum(class_loss(logits[..., 5:], wanted, style), held),
        ]
    )


def _classes_of_claimants(level: LevelTargets, holder: Array, labels: Array, classes: int) -> Array:
    """Return (K, N, A, C): for each claim that holds a slot, 1 for the class of every box that claims it."""
    cells, boxes, anchors = level.claims.shape
    where = at_cells(holder, level), jnp.arange(anchors)[None, None], labels[None, :, None]
    wanted = jnp.zeros((cells * boxes, anchors, classes))
    if wanted.size:
        wanted = wanted.at[where].max(level.claims.astype(wanted.dtype), mode="drop")
    return wanted.reshape(cells, boxes, anchors, classes)


def _masked_sum(values: Array, mask: Array) -> Array:
    return jnp.where(mask, values, 0).sum()
