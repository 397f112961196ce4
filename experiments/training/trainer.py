"""Train a Darknet network through `aj.yolo`, for several sets of anchors at once.

Images stay on the device and anchors are traced values, so one compiled program serves every seed and every
set of anchors. The sets that train together start from the same weights and see the same batches.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

import anchorjax as aj
from experiments.training.layers import Layers
from experiments.training.network import forward
from experiments.training.runs import Schedule
from experiments.training.scores import MOST_DETECTIONS, Found
from experiments.training.sets import GREY, ImageSet, Split
from experiments.training.weights import Convolution, Weights

_LEAST_VISIBLE = 0.25  # A box with less of its area left in the picture is not trained.
_MOST_AT_ONCE = 100 * 160**2  # Pixels in one call of the detector.
_REMEMBERED = 160  # The running moments of batch normalisation stand for about this many images.


class Plan(NamedTuple):
    """All that the compiled programs depend on.

    Attributes:
        layers: The network.
        strides: The stride of each head, in the order of the layers.
        style: Whose assignment, decoding and loss: Darknet's "v3", or "v5".
        iou_thresh: Under "v3", a box trains its best anchor and each with an IoU above this.
        schedule: The steps and the rate.
    """

    layers: Layers
    strides: tuple[int, ...]
    style: str
    iou_thresh: float
    schedule: Schedule

    @classmethod
    def of(cls, model: aj.Yolo, layers: Layers, schedule: Schedule) -> Self:
        """Return the plan that trains the layers of a model by the rule of the model's trainer."""
        strides = tuple(model.strides[x] for x in model.head_order) or model.strides[::-1]
        return cls(layers, strides, "v5" if model.objective == "ratio" else "v3", model.also_trains, schedule)

    @property
    def masks(self) -> list[tuple[int, ...]]:
        """Each head's places in the list of anchors."""
        return [layer.mask for layer in self.layers if layer.mask]

    def classes(self, heads: list[Array]) -> int:
        """Return how many classes the heads' logits have."""
        return heads[0].shape[-1] // len(self.masks[0]) - 5


class State(NamedTuple):
    """A network's weights, and its optimiser's memory."""

    weights: Weights
    memory: Any


def augment(image: Array, boxes: Array, mask: Array, draws: Array) -> tuple[Array, Array, Array]:
    """Scale one image by 0.5 to 1.5, shift it by up to a tenth, maybe mirror it, and change its contrast.

    Args:
        image: (size, size, 3), with 0 for grey.
        boxes: (N, 4) corners.
        mask: (N,) false for padding.
        draws: (5,) uniform numbers from 0 to 1.

    Returns:
        The image, its boxes clipped to it, and the mask of those that are still worth training.
    """
    size = len(image)
    scale_xy = (0.5 + draws[0]) * jnp.stack([jnp.where(draws[1] < 0.5, -1, 1), 1])
    shift_xy = size * (0.4 + 0.2 * draws[2:4] - scale_xy / 2)
    image = _resample(_resample(image, 0, scale_xy[1], shift_xy[1]), 1, scale_xy[0], shift_xy[0])
    corners = boxes.reshape(-1, 2, 2) * scale_xy[None, None] + shift_xy[None, None]
    low, high = corners.min(axis=1), corners.max(axis=1)
    whole = (high - low).prod(axis=1)
    low, high = low.clip(0, size), high.clip(0, size)
    mask &= ((high - low).min(axis=1) >= 1) & ((high - low).prod(axis=1) >= _LEAST_VISIBLE * whole)
    return image * (0.7 + 0.6 * draws[4]), jnp.concatenate([low, high], axis=1), mask


def _resample(image: Array, axis: int, scale: Array, shift: Array) -> Array:
    """Move one axis by linear interpolation. `jax.image` would multiply by a costly dense matrix."""
    size = image.shape[axis]
    source = (jnp.arange(size) + 0.5 - shift) / scale - 0.5
    moved = jnp.zeros_like(image)
    for near in (jnp.floor(source), jnp.floor(source) + 1):
        weight = (1 - jnp.abs(source - near)) * (near >= 0) * (near < size)
        moved += image.take(near.astype(int), axis, mode="clip") * jnp.expand_dims(weight, (1 - axis, 2))
    return moved


def _centred(images: Array) -> Array:
    return images.astype(jnp.float32) - GREY


def _as_input(centred: Array) -> Array:
    images = ((centred + GREY) / 255).clip(0, 1)
    return images if jax.default_backend() == "cpu" else images.astype(jnp.bfloat16)


def _optimizer(schedule: Schedule) -> optax.GradientTransformation:
    steps, _, peak, _ = schedule
    rate = optax.warmup_cosine_decay_schedule(0, peak, steps // 10, steps, peak / 100)
    kernels = partial(jax.tree.map, lambda leaf: leaf.ndim > 1)
    return optax.adamw(rate, b2=0.99, weight_decay=0.05, mask=kernels)


def _loss(heads: list[Array], targets: aj.yolo.Targets, plan: Plan, size: int) -> Array:
    if plan.style == "v3":
        return aj.yolo.loss_v3(heads, targets).total
    # YOLOv5's trainer rescales these two gains by the input's area and by the number of classes.
    gains = {"objectness_gain": (size / 640) ** 2, "class_gain": 0.5 * plan.classes(heads) / 80}
    return aj.yolo.loss_v5(heads, targets, **gains).total


@partial(jax.jit, static_argnames="plan", donate_argnames="states")
def _step(states: State, anchors: Array, data: Split, picks: Array, draws: Array, plan: Plan) -> State:
    """Train on one batch, with each of the (sets, k, 2) anchors.

    Steps are not joined by `scan`, in which a CPU runs convolutions several times slower.
    """
    size, batch = data.images.shape[1], jax.tree.map(lambda column: column[picks], data)
    images, boxes, mask = jax.vmap(augment)(_centred(batch.images), batch.boxes, batch.mask, draws)
    rule = {"style": plan.style, "iou_thresh": plan.iou_thresh, "anchor_masks": plan.masks}

    def learn(state: State, anchors: Array) -> State:
        targets = aj.yolo.encode(boxes, batch.labels, anchors, plan.strides, size, mask=mask, **rule)

        def cost(convolutions: dict[int, Convolution]) -> tuple[Array, dict[int, Array]]:
            heads, moments = forward(plan.layers, Weights(convolutions, {}), _as_input(images), training=True)
            return _loss(heads, targets, plan, size), moments

        convolutions, remembered = state.weights
        slope, moments = jax.grad(cost, has_aux=True)(convolutions)
        updates, memory = _optimizer(plan.schedule).update(slope, state.memory, convolutions)
        moments = optax.incremental_update(moments, remembered, min(len(images) / _REMEMBERED, 1))
        return State(Weights(optax.apply_updates(convolutions, updates), moments), memory)

    return jax.vmap(learn)(states, anchors)


@partial(jax.jit, static_argnames="plan")
def _detect(weights: Weights, anchors: Array, images: Array, plan: Plan) -> Found:
    """Return the (sets, N, ...) detections on (N, H, W, 3) images."""

    def detect(weights: Weights, anchors: Array) -> Found:
        heads, _ = forward(plan.layers, weights, _as_input(_centred(images)))
        levels = [
            aj.yolo.decode(head, anchors[np.array(mask)], stride, plan.style, num_classes=plan.classes(heads))
            for head, mask, stride in zip(heads, plan.masks, plan.strides, strict=True)
        ]
        found = aj.yolo.detect(
            levels, score_threshold=1e-3, iou_threshold=0.6, max_detections=MOST_DETECTIONS
        )
        return Found(found.boxes.clip(0, images.shape[1]), found.scores, found.labels)

    return jax.vmap(detect)(weights, anchors)


def _start(weights: Weights, schedule: Schedule, copies: int) -> State:
    shapes = jax.eval_shape(_optimizer(schedule).init, weights.convolutions)
    memory = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    return jax.device_put(jax.tree.map(lambda leaf: np.stack([leaf] * copies), State(weights, memory)))


def train(
    data: ImageSet, plan: Plan, weights: Weights, anchors: np.ndarray, seed: int
) -> Iterator[list[Found]]:
    """Train, and yield at each checkpoint the detections on the held-out images.

    Args:
        data: The images. Their training split may be on the device already.
        plan: The network, the rule and the schedule.
        weights: Where every network starts.
        anchors: (sets, k, 2) input pixels. Each set trains a network of its own.
        seed: Decides the batches and their augmentation.
    """
    rng, count, held = np.random.default_rng([seed, 1]), len(data.train.images), data.held_out.images
    steps, batch, _, checkpoints = plan.schedule
    order = np.concatenate([rng.permutation(count) for _ in range(steps * batch // count + 1)])
    picks = order[: steps * batch].astype(np.int32).reshape(checkpoints, -1, batch)
    draws = rng.random((*picks.shape, 5), np.float32)
    parts = -(-held[..., 0].size // _MOST_AT_ONCE)
    batches = list(np.resize(held, (parts, -(-len(held) // parts), *held.shape[1:])))
    split, batches, anchors = jax.device_put((data.train, batches, np.float32(anchors)))
    states = _start(weights, plan.schedule, len(anchors))
    for stretch in zip(picks, draws, strict=True):
        for drawn in zip(*stretch, strict=True):
            states = _step(states, anchors, split, *drawn, plan)
        found = jax.device_get([_detect(states.weights, anchors, images, plan) for images in batches])
        columns = [np.concatenate(pieces, axis=1)[:, : len(held)] for pieces in zip(*found, strict=True)]
        yield [Found(*own) for own in zip(*columns, strict=True)]
