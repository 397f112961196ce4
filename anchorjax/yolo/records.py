"""YOLO's training targets: the slots that each box claims, and who holds a slot that several claim.

A slot is one anchor in one cell. The targets list claims by box, so their size does not grow with the grid.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from anchorjax.base.grid import Grid
from anchorjax.ops.loops import over_images
from anchorjax.yolo.coding import Style


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LevelTargets:
    """The claims of N boxes on one level, in K cells each.

    K is 1 under Darknet's rule. Under YOLOv5's it is 5: the centre's cell, then its neighbours to the left,
    above, to the right and below.

    Attributes:
        cells: (..., K, N, 2) column and row.
        claims: (..., K, N, A) whether the box trains that anchor in that cell.
        boxes: (..., K, N, 4) cx, cy from the cell's top left corner and w, h, all in cells.
        anchors: (..., A, 2) in cells.
        grid: The level's shape and stride.
        style: What the numbers of its head mean.
    """

    cells: Array
    claims: Array
    boxes: Array
    anchors: Array
    grid: Grid = field(metadata={"static": True})
    style: Style = field(metadata={"static": True})


class DenseTargets(NamedTuple):
    """The targets of one level, slot by slot.

    Attributes:
        box_index: (..., H, W, A) the box that holds the slot, or -1.
        labels: (..., H, W, A) its class, or -1.
        offsets: (..., H, W, A, 4) the x, y, w, h logits that `decode` turns into that box, or 0.
    """

    box_index: Array
    labels: Array
    offsets: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Targets:
    """What `encode` makes of a batch of boxes, and what the losses take.

    Attributes:
        levels: The claims on each level, in the order of the strides.
        boxes: (..., N, 4) corners in input pixels, with a unit box for each that is not usable.
        labels: (..., N) classes.
        usable: (..., N) boxes that are neither padding nor without area.
        unmatched: (..., N) boxes that are not padding, and got no slot on any level.
    """

    levels: tuple[LevelTargets, ...]
    boxes: Array
    labels: Array
    usable: Array
    unmatched: Array

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The axes before the boxes."""
        return self.labels.shape[:-1]

    @property
    def displaced(self) -> Array:
        """(..., N) boxes that claimed slots, and lost every one to another box."""
        return _displaced(self)

    def dense(self) -> tuple[DenseTargets, ...]:
        """Return each level's targets in the shape of its head, for a loss of your own."""
        return _dense(self)


def holders(level: LevelTargets) -> Array:
    """Return, for one image, the (H, W, A) number k × N + n of the claim that holds each slot, or -1.

    The trainers write claims in that order, so the last stands. A maximum gives the same on any device.
    """
    numbers = jnp.where(level.claims, _claim_numbers(level), -1)
    empty = jnp.full((*level.grid.shape_wh[::-1], len(level.anchors)), -1)
    return empty.at[level.cells[..., 1], level.cells[..., 0]].max(numbers)


def at_cells(slots: Array, level: LevelTargets) -> Array:
    """Return, for one image, the (K, N, A, ...) part of an (H, W, A, ...) array at the boxes' cells."""
    return slots[level.cells[..., 1], level.cells[..., 0]]


def logits_at_cells(head: Array, level: LevelTargets) -> Array:
    """Return `at_cells` of an (H, W, A, 5 + C) head, with a gradient that repeats exactly on any device."""
    return jax.lax.platform_dependent(head, level, cpu=at_cells, default=read_once)


def read_once(head: Array, level: LevelTargets) -> Array:
    """Do what `at_cells` does, by reading each cell for one claim and copying it to the others.

    The gradient of a plain read adds a cell's claims by scatter, which a GPU does in any order.
    """
    cells = (level.cells[..., 1] * head.shape[1] + level.cells[..., 0]).ravel()
    order = jnp.argsort(cells)
    first = (jnp.diff(cells[order], prepend=-1) > 0)[:, None, None]
    rows = jnp.where(first, head.reshape(-1, *head.shape[2:])[cells[order]], 0)
    _, rows = jax.lax.associative_scan(
        lambda left, right: (left[0] | right[0], jnp.where(right[0], right[1], left[1])), (first, rows)
    )
    return rows[jnp.argsort(order)].reshape(*level.cells.shape[:2], *head.shape[2:])


def held_claims(level: LevelTargets) -> Array:
    """Return, for one image, the (K, N, A) claims that no other claim overrides."""
    return at_cells(holders(level), level) == _claim_numbers(level)


def _claim_numbers(level: LevelTargets) -> Array:
    cells, boxes, _ = level.claims.shape
    return jnp.arange(cells * boxes).reshape(cells, boxes, 1)


@jax.jit
def _displaced(targets: Targets) -> Array:
    def one_image(image: Targets) -> Array:
        holds = jnp.stack([held_claims(level).any(axis=(0, 2)) for level in image.levels]).any(axis=0)
        return image.usable & ~image.unmatched & ~holds

    return over_images(one_image, len(targets.batch_shape))(targets)


@jax.jit
def _dense(targets: Targets) -> tuple[DenseTargets, ...]:
    def one_image(image: Targets) -> tuple[DenseTargets, ...]:
        return tuple(_dense_level(level, image.labels) for level in image.levels)

    return over_images(one_image, len(targets.batch_shape))(targets)


def _dense_level(level: LevelTargets, labels: Array) -> DenseTargets:
    claim, anchors = holders(level), len(level.anchors)
    boxes = jnp.repeat(level.boxes.reshape(-1, 1, 4), anchors, axis=1)
    # A free slot has the index -1, which reaches the row that is appended here.
    logits = jnp.concatenate([level.style.to_logits(boxes, level.anchors), jnp.zeros((1, anchors, 4))])
    box_index = jnp.where(claim >= 0, claim % max(len(labels), 1), -1)
    offsets = logits[claim, jnp.arange(anchors)[None, None]]
    return DenseTargets(box_index, jnp.append(labels, -1)[box_index], offsets)
