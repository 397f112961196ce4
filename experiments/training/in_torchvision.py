"""Train torchvision's RetinaNet on a small backbone, with its stock anchors and with the code that we print.

    .venv-peers/bin/python -m experiments.training.in_torchvision tiny-160 elongated-160

Without a set it renders scenes from generated labels.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np

import anchorjax as aj
from anchorjax.configs.paste import paste
from experiments.training.peer_runs import Trial, compare, peer_parser, score
from experiments.training.scores import MOST_DETECTIONS
from experiments.training.sets import ImageSet, Packed, Split

_CHANNELS = (8, 16, 32, 48, 64)  # At strides 2 to 32.
_PYRAMID_CHANNELS = 24
_BATCH, _RATE = 4, 4e-3


def _network(classes: int, size: int, code: str | None) -> Any:
    """Return a RetinaNet with the usual levels, P3 to P7, and with the anchor generator that `code` makes."""
    from torch import nn
    from torchvision.models.detection import RetinaNet
    from torchvision.models.detection.backbone_utils import BackboneWithFPN
    from torchvision.ops import Conv2dNormActivation as Unit
    from torchvision.ops.feature_pyramid_network import LastLevelP6P7

    pairs = zip((3, *_CHANNELS), _CHANNELS, strict=False)
    body = nn.Sequential(*(nn.Sequential(Unit(a, b, stride=2), Unit(b, b)) for a, b in pairs))
    top = LastLevelP6P7(_PYRAMID_CHANNELS, _PYRAMID_CHANNELS)
    backbone = BackboneWithFPN(body, {name: name for name in "234"}, _CHANNELS[2:], _PYRAMID_CHANNELS, top)
    model = RetinaNet(backbone, classes, size, size, detections_per_img=MOST_DETECTIONS, topk_candidates=300)
    for layer in model.head.modules():
        # The stock start suits 256 channels: through so few, it would let no signal pass.
        if isinstance(layer, nn.Conv2d) and layer.out_channels == _PYRAMID_CHANNELS:
            nn.init.kaiming_normal_(layer.weight)
    if code:
        exec(code, pasted := {})
        model.anchor_generator = pasted["anchor_generator"]
    return model


def _example(split: Split, index: int, mirrored: bool = False) -> tuple[Any, dict[str, Any]]:
    import torch

    image, boxes, labels, mask = (column[index] for column in split)
    if mirrored:
        image, boxes = image[:, ::-1], boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [len(image), 0] * 2
    mask = mask & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    target = {"boxes": torch.tensor(boxes[mask]).float(), "labels": torch.tensor(labels[mask]).long()}
    return torch.tensor(image.copy()).permute(2, 0, 1) / 255, target


def _run(data: ImageSet, code: str | None, steps: int, seed: int) -> dict[str, Any]:
    import torch

    torch.manual_seed(seed)
    rng, model = (
        np.random.default_rng(seed),
        _network(len(data.class_names), data.train.images.shape[1], code),
    )
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=steps, pct_start=0.15)
    for picks in rng.integers(len(data.train.images), size=(steps, _BATCH)):
        images, targets = zip(
            *(_example(data.train, pick, rng.random() < 0.5) for pick in picks), strict=True
        )
        optimizer.zero_grad()
        sum(model(list(images), list(targets)).values()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    model.eval()
    with torch.no_grad():
        found = [model([_example(data.held_out, index)[0]])[0] for index in range(len(data.held_out.images))]
    rows = (np.column_stack([one[key].numpy() for key in ("boxes", "scores", "labels")]) for one in found)
    return {"scores": score(data, rows)}


def _trials(packed: Packed, _: dict[str, Any], options: argparse.Namespace) -> list[Trial]:
    data, steps = packed.unpack(), 10 if options.quick else options.steps
    fitted = paste(aj.fit(packed.training_labels(), model="retinanet", size=packed.size)).text
    return [
        Trial(name, {"trainer": "retinanet", "code": code, "steps": steps}, partial(_run, data, code, steps))
        for name, code in (("stock", None), ("fitted", fitted))
    ]


def main() -> None:
    """Run the script."""
    parser = peer_parser(__doc__)
    parser.add_argument("--steps", type=int, default=600, help="batches in a run (default: 600)")
    compare(parser, _trials, "torch", "torchvision")


if __name__ == "__main__":
    main()
