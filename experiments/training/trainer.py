"""Train YOLOv3 through `aj.yolo`, for several sets of anchors at once.

Images stay on the device and anchors are traced values, so one compiled program serves every seed and every
set of anchors. The sets that train together start from the same weights and see the same batches.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

import anchorjax as aj
from experiments.training.network import ANCHORS_PER_LEVEL, STRIDES, YoloV3
from experiments.training.runs import Recipe
from experiments.training.scores import MOST_DETECTIONS, Found
from experiments.training.sets import GREY, ImageSet, Split

STYLES = {"darknet": "v3", "yolov5": "v5"}
_LEAST_VISIBLE = 0.25  # A box with less of its area left in the picture is not trained.
_MOST_AT_ONCE = 100  # Images in one call of the detector.
_REMEMBERED = 160  # The running moments of batch normalisation stand for about this many images.


class State(NamedTuple):
    """A network, its running moments and its optimiser's memory."""

    network: YoloV3
    moments: list[Array]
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
    return (images.astype(jnp.float32) - GREY) / 64


def _in_working_precision(images: Array) -> Array:
    return images if jax.default_backend() == "cpu" else images.astype(jnp.bfloat16)


def _optimizer(recipe: Recipe) -> optax.GradientTransformation:
    rate = optax.warmup_cosine_decay_schedule(
        0, recipe.rate, recipe.steps // 10, recipe.steps, recipe.rate / 100
    )
    kernels = partial(jax.tree.map, lambda leaf: leaf.ndim > 1)
    return optax.adamw(rate, b2=0.99, weight_decay=0.05, mask=kernels)


def _classes(heads: list[Array]) -> int:
    return heads[0].shape[-1] // ANCHORS_PER_LEVEL - 5


def _loss(heads: list[Array], targets: aj.yolo.Targets, rule: str, size: int) -> Array:
    if rule == "darknet":
        return aj.yolo.loss_v3(heads, targets).total
    # YOLOv5's trainer rescales these two gains by the input's area and by the number of classes.
    gains = {"objectness_gain": (size / 640) ** 2, "class_gain": 0.5 * _classes(heads) / 80}
    return aj.yolo.loss_v5(heads, targets, **gains).total


@partial(jax.jit, static_argnames=("recipe", "rule"), donate_argnames="states")
def _step(
    states: State, anchors: Array, data: Split, picks: Array, draws: Array, recipe: Recipe, rule: str
) -> State:
    """Train on one batch, with each of the (sets, 9, 2) anchors.

    Steps are not joined by `scan`, in which a CPU runs convolutions several times slower.
    """
    size, batch = data.images.shape[1], jax.tree.map(lambda column: column[picks], data)
    images, boxes, mask = jax.vmap(augment)(_centred(batch.images), batch.boxes, batch.mask, draws)

    def learn(state: State, anchors: Array) -> State:
        targets = aj.yolo.encode(boxes, batch.labels, anchors, STRIDES, size, STYLES[rule], mask=mask)

        def cost(network: YoloV3) -> tuple[Array, list[Array]]:
            heads, moments = network(_in_working_precision(images))
            return _loss(heads, targets, rule, size), moments

        slope, moments = jax.grad(cost, has_aux=True)(state.network)
        # optax takes a mask that is callable, as a module is, for a function. So it gets the bare arrays.
        weights, structure = jax.tree.flatten(state.network)
        updates, memory = _optimizer(recipe).update(jax.tree.leaves(slope), state.memory, weights)
        moments = optax.incremental_update(moments, state.moments, recipe.batch / _REMEMBERED)
        return State(structure.unflatten(optax.apply_updates(weights, updates)), moments, memory)

    return jax.vmap(learn)(states, anchors)


@partial(jax.jit, static_argnames="rule")
def _detect(states: State, anchors: Array, images: Array, rule: str) -> Found:
    """Return the (sets, N, ...) detections on (N, H, W, 3) images."""

    def detect(state: State, anchors: Array) -> Found:
        heads, _ = state.network(_in_working_precision(_centred(images)), state.moments)
        levels = [
            aj.yolo.decode(head, own, stride, STYLES[rule], num_classes=_classes(heads))
            for head, own, stride in zip(heads, anchors.reshape(len(STRIDES), -1, 2), STRIDES, strict=True)
        ]
        found = aj.yolo.detect(
            levels, score_threshold=1e-3, iou_threshold=0.6, max_detections=MOST_DETECTIONS
        )
        return Found(found.boxes.clip(0, images.shape[1]), found.scores, found.labels)

    return jax.vmap(detect)(states, anchors)


def _start(classes: int, recipe: Recipe, seed: int, copies: int) -> State:
    network = YoloV3(classes, width=recipe.width, depth=recipe.depth, seed=seed)
    blank = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), _beside.eval_shape(network, recipe))
    return jax.device_put(jax.tree.map(lambda leaf: np.stack([leaf] * copies), State(network, *blank)))


@partial(jax.jit, static_argnames="recipe")
def _beside(network: YoloV3, recipe: Recipe) -> tuple[list[Array], Any]:
    """Return moments and the optimiser's memory. Both start from zero, so only their shapes are needed."""
    return network(jnp.zeros((1, 32, 32, 3)))[1], _optimizer(recipe).init(jax.tree.leaves(network))


def train(data: ImageSet, anchors: np.ndarray, rule: str, recipe: Recipe, seed: int) -> Iterator[list[Found]]:
    """Train from scratch, and yield at each checkpoint the detections on the held-out images.

    Args:
        data: The images. Their training split may be on the device already.
        anchors: (sets, 9, 2) input pixels, finest level first. Each set trains a network of its own.
        rule: Whose assignment, decoding and loss: "darknet" or "yolov5".
        recipe: The network's size and the schedule.
        seed: Decides the first weights, the batches and their augmentation.
    """
    rng, count, held = np.random.default_rng([seed, 1]), len(data.train.images), data.held_out.images
    seen = recipe.steps * recipe.batch
    order = np.concatenate([rng.permutation(count) for _ in range(seen // count + 1)])[:seen]
    picks = order.astype(np.int32).reshape(recipe.checkpoints, -1, recipe.batch)
    draws = rng.random((*picks.shape, 5), np.float32)
    parts = -(-len(held) // _MOST_AT_ONCE)
    batches = list(np.resize(held, (parts, -(-len(held) // parts), *held.shape[1:])))
    split, batches, anchors = jax.device_put((data.train, batches, np.float32(anchors)))
    states = _start(len(data.class_names), recipe, seed, len(anchors))
    for stretch in zip(picks, draws, strict=True):
        for plan in zip(*stretch, strict=True):
            states = _step(states, anchors, split, *plan, recipe, rule)
        found = jax.device_get([_detect(states, anchors, batch, rule) for batch in batches])
        columns = [np.concatenate(pieces, axis=1)[:, : len(held)] for pieces in zip(*found, strict=True)]
        yield [Found(*own) for own in zip(*columns, strict=True)]
