"""`aj.yolo` beside YOLOv5 and torchvision's suppression."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torchvision.ops import batched_nms
from yolov5.models.yolo import Detect
from yolov5.utils.general import non_max_suppression, scale_boxes
from yolov5.utils.loss import ComputeLoss

from anchorjax import yolo
from anchorjax.ops.padding import Padded
from experiments.parity.cases import CLASSES, Case

# Sides that are powers of two: the peer takes normalised boxes, and so sees exactly the numbers that we do.
SIZE = (512, 256)
STRIDES = (8, 16, 32)
ANCHORS = np.reshape(
    [10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326], (3, 3, 2)
)
SETTINGS = {"box": 0.05, "obj": 1.0, "cls": 0.5, "anchor_t": 4.0, "cls_pw": 1.0, "obj_pw": 1.0, "fl_gamma": 0}


def cases(batch: Padded, rng: np.random.Generator) -> Iterator[Case]:
    """Yield every comparison for a batch of normalised boxes."""
    shapes = [(len(batch.mask), SIZE[1] // stride, SIZE[0] // stride, 3, 5 + CLASSES) for stride in STRIDES]
    heads = [rng.standard_normal(shape, np.float32) for shape in shapes]
    yield from _decoding(heads)
    yield from _decoding([rng.standard_normal((*shape[:-1], 85), np.float32) for shape in shapes])
    yield from _training(heads, batch)
    yield from _detections(batch, rng)


def _peer_head(classes: int = CLASSES) -> Detect:
    """Return YOLOv5's last layer without its convolutions, so that it only decodes."""
    head = Detect(classes, ANCHORS.reshape(3, 6).tolist(), [1, 1, 1])
    head.stride = torch.tensor(STRIDES, dtype=torch.float32)
    head.anchors /= head.stride.view(-1, 1, 1)
    head.m = torch.nn.ModuleList(torch.nn.Identity() for _ in STRIDES)
    return head.eval()


def _decode(heads: list[jax.Array]) -> list[yolo.Decoded]:
    return [yolo.decode(*level, style="v5") for level in zip(heads, ANCHORS, STRIDES, strict=True)]


def _decoding(heads: list[np.ndarray]) -> Iterator[Case]:
    planes = [np.moveaxis(head.reshape(*head.shape[:3], -1), -1, 1).copy() for head in heads]
    classes = heads[0].shape[-1] - 5
    peer, tensors = _peer_head(classes), list(map(torch.from_numpy, planes))
    last, first = list(map(jnp.asarray, heads)), list(map(jnp.asarray, planes))

    def pairs(ours: list[yolo.Decoded], theirs: torch.Tensor) -> list[tuple[Any, Any]]:
        boxes, objectness, scores = _in_peer_order(ours)
        corners = torch.cat(
            [theirs[..., :2] - theirs[..., 2:4] / 2, theirs[..., :2] + theirs[..., 2:4] / 2], -1
        )
        return [
            (boxes, corners),
            (objectness, theirs[..., 4:5]),
            (scores, theirs[..., 4:5] * theirs[..., 5:]),
        ]

    def theirs() -> torch.Tensor:
        return peer(list(tensors))[0]

    yield Case(f"YOLO decode, {classes} classes", "YOLOv5 `Detect`", lambda: _decode(last), theirs, pairs, 2)
    yield Case(
        f"YOLO decode, {classes} classes, after `channels_last`",
        "YOLOv5 `Detect`",
        lambda: _decode(list(map(yolo.channels_last, first))),
        theirs,
        pairs,
    )


def _in_peer_order(levels: list[yolo.Decoded]) -> list[np.ndarray]:
    """Return boxes, objectness and scores as (images, slots, ...), by level, anchor, row and column."""

    def flat(part: jax.Array) -> np.ndarray:
        return np.moveaxis(np.asarray(part), 3, 1).reshape(len(part), np.prod(part.shape[1:4]), -1)

    return [np.concatenate(list(map(flat, parts)), axis=1) for parts in zip(*levels, strict=True)]


def _training(heads: list[np.ndarray], batch: Padded) -> Iterator[Case]:
    model = torch.nn.Module()
    model.model, model.hyp = torch.nn.Sequential(torch.nn.Linear(1, 1), _peer_head()), SETTINGS
    peer = ComputeLoss(model)
    corners = batch.boxes[batch.mask]
    columns = np.nonzero(batch.mask)[0], batch.labels[batch.mask]
    rows = np.column_stack([*columns, (corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])
    rows = torch.from_numpy(rows).float()
    tensors = [torch.from_numpy(np.moveaxis(head, 3, 1).copy()).requires_grad_() for head in heads]
    arrays, pixels = list(map(jnp.asarray, heads)), batch.boxes * np.tile(SIZE, 2).astype(np.float32)

    def encode() -> yolo.Targets:
        return yolo.encode(pixels, batch.labels, ANCHORS, STRIDES, SIZE, "v5", mask=batch.mask)

    def their_gradient() -> list[torch.Tensor]:
        return [part.movedim(1, 3) for part in torch.autograd.grad(peer(tensors, rows)[0], tensors)]

    gradient = jax.jit(jax.grad(lambda heads, targets: yolo.loss_v5(heads, targets).total))
    yield Case(
        "YOLO targets",
        "YOLOv5 `build_targets`",
        encode,
        lambda: peer.build_targets(tensors, rows),
        _claims,
        2,
    )
    yield Case(
        "YOLO targets and loss",
        "YOLOv5 `ComputeLoss`",
        lambda: yolo.loss_v5(arrays, encode()),
        torch.no_grad()(lambda: peer(tensors, rows)),
        lambda ours, theirs: [(ours[0], theirs[0][0]), *zip(ours[1:], theirs[1] * len(pixels), strict=True)],
    )
    yield Case(
        "YOLO targets, loss and gradient",
        "YOLOv5 `ComputeLoss`",
        lambda: gradient(arrays, encode()),
        their_gradient,
        lambda ours, theirs: list(zip(ours, theirs, strict=True)),
    )


def _claims(ours: yolo.Targets, theirs: tuple[list[Any], ...]) -> Iterator[tuple[Any, Any]]:
    """Pair the claims in the peer's order: by neighbour, anchor, image and box."""
    ours = jax.device_get(ours)
    for level, labels, boxes, slots, anchors in zip(ours.levels, *theirs, strict=True):
        cell, anchor, image, box = np.nonzero(level.claims.transpose(1, 3, 0, 2))
        column, row = level.cells[image, cell, box].T
        yield np.stack([image, anchor, row, column]), torch.stack(slots)
        yield ours.labels[image, box], labels
        yield level.boxes[image, cell, box], boxes
        yield level.anchors[image, anchor], anchors


def _detections(batch: Padded, rng: np.random.Generator) -> Iterator[Case]:
    """Compare on what a trained head gives: a cloud of candidates around each box."""
    for candidates in (100, 1000, 5000):
        yield _suppression(batch, candidates, rng)
    yield _from_heads(batch, rng)
    pixels, image_wh = batch.boxes * np.tile(SIZE, 2).astype(np.float32), (500, 375)
    yield Case(
        "Boxes back to the image",
        "YOLOv5 `scale_boxes`",
        lambda: yolo.to_image(pixels, image_wh, SIZE),
        lambda: torch.stack(
            [scale_boxes(SIZE[::-1], boxes, image_wh[::-1]) for boxes in torch.tensor(pixels)]
        ),
    )


def _suppression(batch: Padded, candidates: int, rng: np.random.Generator) -> Case:
    picks = rng.integers(batch.mask.sum(axis=1, keepdims=True), size=(len(batch.mask), candidates))
    boxes = np.take_along_axis(batch.boxes, picks[..., None], axis=1)
    boxes += np.tile(boxes[..., 2:] - boxes[..., :2], 2) * rng.uniform(-0.2, 0.2, boxes.shape)
    # The peer keeps classes apart by shifting their boxes. On this lattice the shift rounds nothing.
    boxes = np.round(boxes * 2**16) / 2**16
    scores = rng.permuted(np.broadcast_to(np.linspace(0.1, 1, candidates, dtype="f"), picks.shape), axis=1)
    columns = boxes, scores, np.take_along_axis(batch.labels, picks, axis=1)
    arrays, tensors = list(map(jnp.asarray, columns)), list(map(torch.tensor, columns))
    return Case(
        f"Suppression of {candidates:,} boxes an image",
        "torchvision `batched_nms`",
        lambda: yolo.nms(*arrays),
        lambda: [batched_nms(*image, 0.45)[:300] for image in zip(*tensors, strict=True)],
        lambda ours, theirs: [(a[a >= 0], b) for a, b in zip(np.asarray(ours.indices), theirs, strict=True)],
    )


def _from_heads(batch: Padded, rng: np.random.Generator) -> Case:
    pixels, heads = batch.boxes * np.tile(SIZE, 2), []
    for level in yolo.encode(pixels, batch.labels, ANCHORS, STRIDES, SIZE, "v5", mask=batch.mask).dense():
        wanted = np.concatenate([level.box_index[..., None] >= 0, jax.nn.one_hot(level.labels, CLASSES)], -1)
        head = np.concatenate([level.offsets, 8 * wanted - 6], axis=-1)
        heads.append(jnp.asarray(head + rng.normal(0, 0.2, head.shape)))
    levels = _decode(heads)
    planes = [torch.tensor(np.asarray(head)).flatten(3).movedim(3, 1).contiguous() for head in heads]
    predictions = _peer_head()(planes)[0]

    def pairs(ours: yolo.Detections, theirs: list[torch.Tensor]) -> list[tuple[Any, Any]]:
        ours, found = jax.device_get(ours), torch.cat(theirs)
        columns = found[:, :4], found[:, 4], found[:, 5].long()
        return [(mine[ours.mask], column) for mine, column in zip(ours[:3], columns, strict=True)]

    return Case(
        "Detections from decoded heads",
        "YOLOv5 `non_max_suppression`",
        lambda: yolo.detect(levels),
        lambda: non_max_suppression(predictions),
        pairs,
    )
