"""The losses of YOLOv3 and YOLOv5."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.batches import (
    FARTHEST,
    as_array,
    loop_over_images,
    over_images,
    require_labels,
    sum_over_masked,
    unfused,
    used_length,
)
from anchorjax.errors import InputError
from anchorjax.geometry import as_float, convert_boxes, exceeds, iou_of
from anchorjax.yolo.coding import Style, corners_in_cells
from anchorjax.yolo.records import LevelTargets, Targets, at_cells, held_claims, holders, logits_at_cells

THREE_LEVEL_BALANCE = (4.0, 1.0, 0.4)
OTHER_BALANCE = (4.0, 1.0, 0.25, 0.06, 0.02)
EPSILON = 1e-7


class Loss(NamedTuple):
    """A loss, and the three weighted parts that add up to it. All are scalars."""

    total: Array
    box: Array
    objectness: Array
    classes: Array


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
    return _loss_v3(_checked_heads(heads, targets), targets, ignore_thresh)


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
    heads = _checked_heads(heads, targets)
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


def _checked_heads(heads: Any, targets: Targets) -> tuple[Array, ...]:
    arrays = tuple(as_array(head, "a head") for head in (heads if isinstance(heads, Sequence) else [heads]))
    if len(arrays) != len(targets.levels):
        raise InputError(f"the targets have {len(targets.levels)} levels; got {len(arrays)} heads")
    counts = {_count_classes(*pair, targets.batch_shape) for pair in zip(arrays, targets.levels, strict=True)}
    if len(counts) > 1:
        raise InputError(f"all heads must have the same number of classes; got {sorted(counts)}")
    require_labels(targets.labels, targets.usable, first=0, count=max(counts.pop(), 1))
    return arrays


def _count_classes(head: Array, level: LevelTargets, batch_shape: tuple[int, ...]) -> int:
    cells, anchors = (*batch_shape, *level.grid.shape_wh[::-1]), level.anchors.shape[-2]
    channels = math.prod(head.shape[len(cells) :]) // anchors
    if channels < 5 or head.shape not in ((*cells, anchors, channels), (*cells, anchors * channels)):
        start = ", ".join(map(str, cells))
        raise InputError(
            f"the head at stride {level.grid.stride_xy[0]:g} must have shape ({start}, {anchors}, 5 + C) "
            f"or ({start}, {anchors} × (5 + C)); got {head.shape}"
        )
    return channels - 5


def _by_slot(head: Array, level: LevelTargets) -> Array:
    """Return a head as (..., H, W, A, 5 + C)."""
    return as_float(head).reshape(*head.shape[: level.anchors.ndim], level.anchors.shape[-2], -1)


def _bounded(logits: Array) -> Array:
    return jnp.clip(logits, -FARTHEST, FARTHEST)


@jax.custom_jvp
def _softplus(logits: Array) -> Array:
    """Return ln(1 + eˣ) without `log1p`, which is slow on a CPU."""
    small = jnp.exp(-jnp.abs(logits))
    series = small * (1 - small * (1 / 2 - small / 3))  # Where 1 + small would lose digits.
    return jnp.maximum(logits, 0) + jnp.where(small < 0.01, series, jnp.log(1 + small))


_softplus.defjvps(lambda tangent, _, logits: tangent * jax.nn.sigmoid(logits))


def _cross_entropy(logits: Array, target: Array) -> Array:
    return _softplus(logits) - target * logits


def _class_loss(logits: Array, target: Array, style: Style) -> Array:
    losses = -target * jax.nn.log_softmax(logits) if style.region else _cross_entropy(logits, target)
    return losses.sum(axis=-1)


def _masked_sum(values: Array, mask: Array) -> Array:
    return jnp.where(mask, values, 0).sum()


@jax.jit
def _loss_v3(heads: tuple[Array, ...], targets: Targets, ignore_thresh: Array) -> Loss:
    batch_ndim, parts = len(targets.batch_shape), jnp.zeros(3)
    for head, level in zip(heads, targets.levels, strict=True):
        head = _by_slot(head, level)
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
    logits = _bounded(at_cells(head, level))
    boxes = jnp.broadcast_to(level.boxes[:, :, None], (*held.shape, 4))
    centre = _cross_entropy(logits[..., :2], style.centre_share(boxes[..., :2]))
    size = (logits[..., 2:4] - style.size_logits(boxes[..., 2:], level.anchors)) ** 2 / 2
    weight = 2 - jnp.minimum(boxes[..., 2] * boxes[..., 3] / math.prod(level.grid.shape_wh), 1)
    objectness = _cross_entropy(_bounded(head[..., 4]), holder >= 0)
    wanted = _classes_of_claimants(level, holder, labels, head.shape[-1] - 5)
    return jnp.stack(
        [
            _masked_sum(weight * (centre + size).sum(axis=-1), held),
            _masked_sum(objectness, (holder >= 0) | ~ignored),
            _masked_sum(_class_loss(logits[..., 5:], wanted, style), held),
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


@jax.jit
def _loss_v5(
    heads: tuple[Array, ...], targets: Targets, gains: tuple[Array, ...], balance: Array, smoothing: Array
) -> Loss:
    parts = jnp.zeros(3)
    for head, level, weight in zip(heads, targets.levels, balance, strict=True):
        head = _by_slot(head, level)
        claims = over_images(_list_claims, len(targets.batch_shape))(head, level, targets.labels)
        each = partial(_v5_sums, style=level.style, smoothing=smoothing)
        box, hits, classes = sum_over_masked(each, *claims)
        # Cross-entropy is softplus(x) − target·x, and the target is 0 in all but the held slots.
        objectness = (unfused(_softplus, _bounded(head[..., 4]).ravel()).sum() - hits) / head[..., 4].size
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
    box_logits, claimed, class_logits = map(_bounded, jnp.split(logits, [4, 5], axis=-1))
    ciou = _ciou(style.to_box(box_logits, anchors), boxes)
    quality = jnp.where(held, jax.lax.stop_gradient(jnp.maximum(ciou, 0)), 0)
    classes, count = jnp.zeros_like(ciou), class_logits.shape[-1]
    if count > 1:
        wanted = jax.nn.one_hot(labels, count) * (1 - smoothing) + smoothing / 2
        classes = _class_loss(class_logits, wanted, style) / count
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
