"""Fine-tune torchvision's RetinaNet and SSD300, with their stock anchors and with the code that we print.

    .venv-peers/bin/python -m experiments.training.in_torchvision cars receipts

Both are built on timm's pretrained ResNet-18, which is downloaded once and stays frozen. They train on
PyTorch's accelerator, if it has one. Without a set it renders scenes from generated labels.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

lazy import torch

import anchorjax as aj
from anchorjax.configs.paste import for_framework, paste
from experiments.training.peer_runs import compare, peer_parser, score
from experiments.training.runs import positive
from experiments.training.sets import ImageSet, Packed, Split
from experiments.training.trials import Trial
lazy from experiments.training.torch_networks import DEVICE, Backbone, network

_FIRST_CLASS = {"retinanet": 0, "ssd300": 1}  # An SSD's class 0 is the background.
_SSD_INPUT = 300
_BATCH, _RATE = 4, 4e-3


def _example(split: Split, index: int, first_class: int) -> tuple[Any, dict[str, Any]]:
    image, boxes, labels, mask = (torch.tensor(column[index]) for column in split)
    mask &= (boxes[:, 2:] > boxes[:, :2]).all(dim=1)
    target = {"boxes": boxes[mask].float(), "labels": labels[mask].long() + first_class}
    image = image.to(DEVICE).permute(2, 0, 1).contiguous() / 255
    return image, {name: values.to(DEVICE) for name, values in target.items()}


def _run(data: ImageSet, build: Callable[[], Any], first_class: int, steps: int, seed: int) -> dict[str, Any]:
    torch.manual_seed(seed)
    model, count = build(), len(data.train.images)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, steps, pct_start=0.15)
    order = torch.cat([torch.randperm(count) for _ in range(steps * _BATCH // count + 1)])
    for picks in order.split(_BATCH)[:steps]:
        images, targets = zip(*(_example(data.train, x, first_class) for x in picks.tolist()), strict=True)
        optimizer.zero_grad()
        sum(model(list(images), list(targets)).values()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimizer.step()
        schedule.step()
    model.eval()
    with torch.no_grad():
        found = [
            model([_example(data.held_out, x, first_class)[0]])[0] for x in range(len(data.held_out.images))
        ]
    rows = (torch.column_stack([one["boxes"], one["scores"], one["labels"] - first_class]) for one in found)
    return {"scores": score(data, (row.cpu().numpy() for row in rows))}


def _trials(packed: Packed, _: dict[str, Any], options: argparse.Namespace) -> Iterator[Trial]:
    data, labels, steps = packed.unpack(), packed.training_labels(), 10 if options.quick else options.steps
    for name in options.models:
        size, backbone = _SSD_INPUT if name == "ssd300" else packed.size, Backbone()
        setting = {"model": for_framework(aj.PRESETS[name], "torchvision"), "size": size}
        verdict, fitted = aj.verdict(labels, **setting), paste(aj.fit(labels, **setting)).text
        for title, code in (("stock", None), (f"fitted ({verdict.verdict}, {verdict.gain:+.3f})", fitted)):
            definition = {"trainer": name, "code": code, "steps": steps}
            build = partial(network, name, backbone, len(data.class_names), size, code)
            yield Trial(f"{name}, {title}", definition, partial(_run, data, build, _FIRST_CLASS[name], steps))


def main() -> None:
    """Run the script."""
    parser = peer_parser(__doc__)
    parser.add_argument(
        "--models", nargs="+", choices=_FIRST_CLASS, default=_FIRST_CLASS, help="(default: both)"
    )
    parser.add_argument("--steps", type=positive(int), default=300, help="batches in a run (default: 300)")
    compare(parser, _trials, "torch", "torchvision", "timm")


if __name__ == "__main__":
    main()
