"""The loss of YOLOv5."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.base.errors import InputError
from anchorjax.ops.arguments import as_array
from anchorjax.ops.geometry import convert_boxes, iou_of
from anchorjax.ops.loops import over_images, sum_over_masked, unfused
from anchorjax.yolo.coding import Style
from anchorjax.yolo.losses import Loss, bounded, by_slot, checked_heads, class_loss, softplus
from anchorjax.yolo.records import LevelTargets, Targets, held_claims, logits_at_cells

THREE_LEVEL_BALANCE = (4.0, 1.0, 0.4)
OTHER_BALANCE = (4.0, 1.0, 0.25, 0.06, 0.02)
EPSILON = 1e-7


def loss_v5(
    heads: Any,
    targets: Targets,
    *,
    box_gain: Any = 0.05,
    objectness_gain: Any = 1.0,
    class_gain: Any = 0.5,
    balance: Any = None,
    label_smoothing: Any = 0.0,
) -> Loss:
    """Return YOLOv5's loss: means over each level, added up, times the number of images.

    Boxes cost 1 − CIoU, and the CIoU is also the target of objectness. A single class costs nothing.

    Args:
        heads: Each level's logits, in the order of the strides: (..., H, W, A, 5 + C) or flat.
        targets: From `encode`.
        box_gain: YOLOv5's `box`.
        objectness_gain: YOLOv5's `obj`.
        class_gain: YOLOv5's `cls`.
        balance: The weight of each head's objectness. By default 4, 1, 0.4 from the finest of three levels
            to the coarsest, and otherwise 4, 1, 0.25, 0.06, 0.02.
        label_smoothing: Moves the class targets towards 0.5 by half of this.
    """
    heads = checked_heads(heads, targets)
    balance = as_array(_default_balance(targets) if balance is None else balance, "balance")
    if balance.shape != (len(heads),):
        raise InputError(f"balance must hold {len(heads)} numbers, one for each level; got {balance.shape}")
    return _loss_v5(heads, targets, (box_gain, objectness_gain, class_gain), balance, label_smoothing)


def _default_balance(targets: Targets) -> list[float]:
    strides = [level.grid.stride_xy for level in targets.levels]
    weights = THREE_LEVEL_BALANCE if len(strides) == 3 else OTHER_BALANCE
    if len(strides) > len(weights):
        raise InputError(f"YOLOv5 has no balance for {len(strides)} levels; give one")
    return [weights[sorted(strides).index(stride)] for stride in strides]


@jax.jit
def _loss_v5(
    heads: tuple[Array, ...], targets: Targets, gains: tuple[Array, ...], balance: Array, smoothing: Array
) -> Loss:
    parts = jnp.zeros(3)
    for head, level, weight in zip(heads, targets.levels, balance, strict=True):
        head = by_slot(head, level)
        claims = over_images(_list_claims, len(targets.batch_shape))(head, level, targets.labels)
        each = partial(_v5_sums, style=level.style, smoothing=smoothing)
        box, hits, classes = sum_over_masked(each, *claims)
        # Cross-entropy is softplus(x) − target·x, and the target is 0 in all but the held slots.
        objectness = (unfused(softplus, bounded(head[..., 4]).ravel()).sum() - hits) / head[..., 4].size
        count = jnp.maximum(level.claims.sum(), 1)
        parts += jnp.stack([box / count, weight * objectness, classes / count])
    parts *= jnp.array(gains) * math.prod(targets.batch_shape)
    return Loss(parts.sum(), *parts)


def _list_claims(head: Array, level: LevelTargets, labels: Array) -> tuple[Array, ...]:
    """Return one image's (K, N, A) claims, and each one's logits, box, anchor, label and if it holds."""
    shape = level.claims.shape
    return (
        level.claims,
        logits_at_cells(head, level),
        jnp.broadcast_to(level.boxes[:, :, None], (*shape, 4)),
        jnp.broadcast_to(level.anchors, (*shape, 2)),
        jnp.broadcast_to(labels[:, None], shape),
        held_claims(level),
    )


def _v5_sums(
    logits: Array, boxes: Array, anchors: Array, labels: Array, held: Array, *, style: Style, smoothing: Array
) -> Array:
    """Return the (3, claims) box loss, objectness logit × its target, and class loss."""
    box_logits, claimed, class_logits = map(bounded, jnp.split(logits, [4, 5], axis=-1))
    ciou = _ciou(style.to_box(box_logits, anchors), boxes)
    quality = jnp.where(held, jax.lax.stop_gradient(jnp.maximum(ciou, 0)), 0)
    classes, count = jnp.zeros_like(ciou), class_logits.shape[-1]
    if count > 1:
        wanted = jax.nn.one_hot(labels, count) * (1 - smoothing) + smoothing / 2
        classes = class_loss(class_logits, wanted, style) / count
    return jnp.stack([1 - ciou, quality * claimed[..., 0], classes])


def _ciou(predicted: Array, wanted: Array) -> Array:
    """Return the complete IoU of boxes given as cx, cy, w, h (Zheng et al., arXiv 1911.08287)."""
    first, second = (convert_boxes(boxes, "cxcywh", "xyxy") for boxes in (predicted, wanted))
    iou = iou_of(first, second)
    hull = jnp.maximum(first[..., 2:], second[..., 2:]) - jnp.minimum(first[..., :2], second[..., :2])
    apart = ((predicted[..., :2] - wanted[..., :2]) ** 2).sum(-1) / ((hull**2).sum(-1) + EPSILON)
    skew = (2 / math.pi * (_slope_angle(predicted) - _slope_angle(wanted))) ** 2
    return iou - apart - skew * jax.lax.stop_gradient(skew / (1 + EPSILON - iou + skew))


def _slope_angle(boxes: Array) -> Array:
    return jnp.arctan(boxes[..., 2] / jnp.maximum(boxes[..., 3], EPSILON))
