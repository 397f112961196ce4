"""`aj.ssd` beside torchvision's SSD."""

import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torchvision.models.detection._utils import BoxCoder, Matcher, SSDMatcher
from torchvision.models.detection.ssd import SSD
from torchvision.ops import box_iou

import anchorjax as aj
from anchorjax import ssd
from anchorjax.ops.padding import Padded
from experiments.parity.cases import CLASSES, Case

SCALING = (0.1, 0.125, 0.2, 0.25)  # Unequal, so that a swapped axis shows.
CODER = BoxCoder(tuple(1 / value for value in SCALING))


def cases(batch: Padded, rng: np.random.Generator) -> Iterator[Case]:
    """Yield every comparison for a batch of normalised boxes."""
    priors = ssd.priors("torchvision-ssd300")
    corners = _tensor(aj.convert_boxes(priors, "cxcywh", "xyxy"))
    yield from _coding(batch, priors, corners, rng)
    yield from _training(batch, priors, corners, rng)
    features = jnp.asarray(rng.standard_normal((len(batch.mask), 38, 38, 512), np.float32))
    scale = rng.uniform(10, 30, 512).astype(np.float32)
    planes, weights = _tensor(features).movedim(3, 1).contiguous(), _tensor(scale).view(1, -1, 1, 1)
    yield Case(
        "SSD L2 normalisation",
        "torch `normalize`",
        lambda: ssd.l2_normalize(features, scale),
        lambda: (weights * torch.nn.functional.normalize(planes)).movedim(1, 3),
    )


def _tensor(array: Any) -> torch.Tensor:
    return torch.tensor(np.asarray(array))


def _coding(
    batch: Padded, priors: jax.Array, corners: torch.Tensor, rng: np.random.Generator
) -> Iterator[Case]:
    images = len(batch.mask)
    boxes = jnp.asarray(rng.choice(batch.boxes[batch.mask], (images, len(priors))))
    offsets = jnp.asarray(rng.normal(0, 6, boxes.shape))
    their_boxes, their_offsets = _tensor(boxes).view(-1, 4), _tensor(offsets).view(-1, 4)
    repeated = corners.repeat(images, 1)
    yield Case(
        "SSD encode",
        "torchvision `BoxCoder`",
        lambda: ssd.encode(boxes, priors, SCALING),
        lambda: CODER.encode_single(their_boxes, repeated).view(boxes.shape),
        least_speedup=2,
    )
    yield Case(
        "SSD decode",
        "torchvision `BoxCoder`",
        lambda: ssd.decode(offsets, priors, SCALING, max_log_size=math.log(1000 / 16)),
        lambda: CODER.decode_single(their_offsets, repeated).view(boxes.shape),
        least_speedup=2,
    )


def _training(
    batch: Padded, priors: jax.Array, corners: torch.Tensor, rng: np.random.Generator
) -> Iterator[Case]:
    labels, images = batch.labels + 1, len(batch.mask)
    truths = [
        {"boxes": _tensor(boxes[mask]), "labels": _tensor(classes[mask]).long()}
        for boxes, classes, mask in zip(batch.boxes, labels, batch.mask, strict=True)
    ]
    arrays = [jnp.asarray(rng.normal(size=(images, len(priors), width))) for width in (4, CLASSES + 1)]
    tensors = [_tensor(array).requires_grad_() for array in arrays]

    def their_match(matcher: Matcher) -> torch.Tensor:
        return torch.stack([matcher(box_iou(truth["boxes"], corners)) for truth in truths])

    def their_targets() -> list[tuple[torch.Tensor, torch.Tensor]]:
        return [
            (truth["labels"][index[hit]], CODER.encode_single(truth["boxes"][index[hit]], corners[hit]))
            for truth, index in zip(truths, their_match(SSDMatcher(0.5)), strict=True)
            for hit in [torch.where(index >= 0)[0]]
        ]

    def their_loss() -> list[torch.Tensor]:
        model = SimpleNamespace(box_coder=CODER, neg_to_pos_ratio=3.0)
        outputs = dict(zip(("bbox_regression", "cls_logits"), tensors, strict=True))
        return list(
            SSD.compute_loss(
                model, truths, outputs, [corners] * images, their_match(SSDMatcher(0.5))
            ).values()
        )

    def targets() -> ssd.Targets:
        return ssd.targets(batch.boxes, labels, priors, SCALING, mask=batch.mask)

    gradient = jax.jit(jax.grad(lambda outputs, targets: ssd.loss(*outputs, targets).total))
    yield Case(
        "SSD match",
        "torchvision `SSDMatcher`",
        lambda: ssd.match(batch.boxes, priors, mask=batch.mask),
        lambda: their_match(SSDMatcher(0.5)),
    )
    yield Case(
        "SSD match, nothing forced",
        "torchvision `Matcher`",
        lambda: ssd.match(batch.boxes, priors, mask=batch.mask, force_best=False),
        lambda: their_match(Matcher(0.5, 0.5)),
    )
    yield Case("SSD targets", "`SSDMatcher`, `BoxCoder`", targets, their_targets, _matched, 2)
    yield Case(
        "SSD targets and loss",
        "torchvision `SSD.compute_loss`",
        lambda: ssd.loss(*arrays, targets())[1:],
        torch.no_grad()(their_loss),
        zip,
    )
    yield Case(
        "SSD targets, loss and gradient",
        "torchvision `SSD.compute_loss`",
        lambda: gradient(arrays, targets()),
        lambda: torch.autograd.grad(sum(their_loss()), tensors),
        zip,
    )


def _matched(ours: ssd.Targets, theirs: list[tuple[torch.Tensor, ...]]) -> list[tuple[Any, Any]]:
    ours = jax.device_get(ours)
    labels, offsets = map(torch.cat, zip(*theirs, strict=True))
    return [(ours.labels[ours.box_index >= 0], labels), (ours.offsets[ours.box_index >= 0], offsets)]
