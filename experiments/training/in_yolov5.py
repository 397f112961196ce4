"""Train with the yolov5 package: from scratch with stock anchors, with AutoAnchor, and with our written YAML.

    .venv-peers/bin/python -m experiments.training.in_yolov5 bccd-160 elongated-160

Then fine-tune from the stock run's checkpoint with the flags that anchorjax prints. It fails unless every
model that was trained with those flags holds our anchors. Without a set it uses generated labels.
"""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image
from ruamel.yaml import YAML
lazy import torch
lazy from yolov5 import train
lazy from yolov5.utils.callbacks import Callbacks
lazy from yolov5.utils.general import non_max_suppression

import anchorjax as aj
from anchorjax.configs.write import write_config
from experiments.measure import keep_peers_offline
from experiments.training.peer_runs import compare, peer_parser, score
from experiments.training.runs import positive
from experiments.training.scores import MOST_DETECTIONS
from experiments.training.sets import ImageSet, Packed
from experiments.training.trials import Trial

_FLAGS = "--batch-size 8 --optimizer AdamW --workers 0 --cache ram --nosave --noplots --exist-ok"
# After its warm-up the trainer updates only once for 64 images, too seldom for a short run to learn. So the
# warm-up outlasts the run many times: every batch is an update, and the rate rises to about 0.008 and falls.
_WARM_UP_RUNS = 16
_HYPERPARAMETERS = {"lr0": 0.5, "warmup_momentum": 0.9, "warmup_bias_lr": 0.0}
_WIDTH = 0.125


def _set_up(folder: Path) -> None:
    """Let this release run on today's NumPy and PyTorch, and give it no reason to download anything."""
    keep_peers_offline()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "Arial.ttf").touch()  # It would fetch the font, which only its plots use.
    os.environ.update(
        YOLOV5_CONFIG_DIR=str(folder),
        HF_HUB_OFFLINE="1",
        ULTRALYTICS_SKIP_REQUIREMENTS_CHECKS="1",
        TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1",  # It pickles whole models, and only our own are loaded.
    )
    vars(np).setdefault("trapz", np.trapezoid)


def _export(data: ImageSet, folder: Path, epochs: int) -> None:
    """Write the images, their labels and the YAML files of the data, the model and the hyperparameters."""
    # The trainer validates after every epoch. We score the last model ourselves, so one image will do.
    for name, split in (("train", data.train), ("val", [column[:1] for column in data.held_out])):
        for kind in ("images", "labels"):
            (folder / kind / name).mkdir(parents=True, exist_ok=True)
        for index, (image, boxes, labels, mask) in enumerate(zip(*split, strict=True)):
            Image.fromarray(image).save(folder / "images" / name / f"{index}.bmp")
            low, high = boxes[:, :2] / len(image), boxes[:, 2:] / len(image)
            rows = np.column_stack([labels, (low + high) / 2, high - low])[mask]
            np.savetxt(folder / "labels" / name / f"{index}.txt", rows, "%g")
    yaml, package = YAML(), Path(find_spec("yolov5").origin).parent
    splits = {name: str(folder / "images" / name) for name in ("train", "val")}
    yaml.dump({**splits, "nc": len(data.class_names), "names": list(data.class_names)}, folder / "data.yaml")
    for source, changes, target in (
        ("models/yolov5n.yaml", {"width_multiple": _WIDTH}, "stock.yaml"),
        (
            "data/hyps/hyp.scratch-low.yaml",
            _HYPERPARAMETERS | {"warmup_epochs": _WARM_UP_RUNS * epochs},
            "hyp.yaml",
        ),
    ):
        settings = yaml.load(package / source)
        settings.update(changes)
        yaml.dump(settings, folder / target)


def _written(result: aj.Check, target: Path) -> tuple[list[str], list[list[float]]]:
    """Write a result's anchors into a copy of the YAML. Return the flags that anchorjax prints, and them."""
    target.unlink(missing_ok=True)
    advice = write_config(result, target).notes[0]
    return shlex.split(advice[advice.index("--cfg") :]), result.anchors.tolist()


def _train(folder: Path, name: str, flags: Sequence[str], seed: int) -> Path:
    paths = {"data": folder / "data.yaml", "hyp": folder / "hyp.yaml", "project": folder / "runs"}
    words = [f"--{key}={value}" for key, value in {**paths, "name": f"{name}-{seed}", "seed": seed}.items()]
    with mock.patch.object(sys, "argv", ["train", *_FLAGS.split(), *words, *flags]):
        train.main(train.parse_opt(), Callbacks())
    return _checkpoint(folder, name, seed)


def _checkpoint(folder: Path, name: str, seed: int) -> Path:
    return folder / "runs" / f"{name}-{seed}" / "weights" / "last.pt"


def _examine(checkpoint: Path, data: ImageSet) -> dict[str, Any]:
    """Return the saved model's scores, and the anchors that it holds."""
    model, detections = torch.load(checkpoint)["model"].float().eval(), []
    with torch.no_grad():
        for image in torch.from_numpy(data.held_out.images).permute(0, 3, 1, 2).split(1):
            detections += non_max_suppression(model(image / 255)[0], 1e-3, 0.6, max_det=MOST_DETECTIONS)
    head = model.model[-1]
    held = (head.anchors * head.stride[:, None, None]).reshape(-1, 2).tolist()
    return {"scores": score(data, (found.numpy() for found in detections)), "held": held}


def _trials(packed: Packed, chosen: dict[str, Any], options: argparse.Namespace) -> list[Trial]:
    home = options.store.folder.resolve() / "yolov5"
    folder, data = home / packed.fingerprint, packed.unpack()
    _set_up(home)
    epochs = 1 if options.quick else max(options.images // packed.training_images, 1)
    _export(data, folder, epochs)
    labels, model = aj.load(folder / "data.yaml"), {"model": folder / "stock.yaml", "size": packed.size}
    printed, ours = _written(aj.fit(labels, **model), folder / "ours.yaml")
    stock = [f"--cfg={folder / 'stock.yaml'}", f"--imgsz={packed.size}"]

    def run(name: str, flags: tuple[str, ...], seed: int) -> dict[str, Any]:
        start = _checkpoint(folder, "stock", seed) if name == "tuned" else ""
        length = max(epochs // 4, 1) if start else epochs
        return _examine(
            _train(folder, name, [*flags, f"--weights={start}", f"--epochs={length}"], seed), data
        )

    def trial(title: str, name: str, flags: Sequence[str], wanted: list | None = None) -> Trial:
        definition = {"trainer": "yolov5", "name": name, "epochs": epochs, "wanted": wanted}
        return Trial(title, definition, partial(run, name, tuple(flags)))

    def policy_trial(name: str) -> Trial:
        if name not in policies:
            raise aj.InputError(f"the set has no policy {name}; it has {', '.join(policies)}")
        held = aj.check(labels, anchors=policies[name]["anchors"], **model)
        return trial(name, name, *_written(held, folder / f"policy-{name}.yaml"))

    plain, policies = trial("stock", "stock", [*stock, "--noautoanchor"]), chosen["yolov5"]
    is_content = policies.get("autoanchor") == policies["stock"]
    return [
        plain,
        plain._replace(name="AutoAnchor (keeps stock)") if is_content else trial("AutoAnchor", "auto", stock),
        trial("our YAML", "ours", printed, ours),
        trial("our YAML, fine-tuned from stock", "tuned", printed, ours),
        *map(policy_trial, options.policies),
    ]


def main() -> None:
    """Run the script."""
    parser = peer_parser(__doc__)
    parser.add_argument(
        "--images", type=positive(int), default=6400, help="images seen in a run (default: 6400)"
    )
    parser.add_argument(
        "--policies", nargs="+", default=[], help="more anchors to train with, such as from-scratch"
    )
    ours = [record for record in compare(parser, _trials, "torch", "yolov5") if record["wanted"]]
    # Checkpoints are saved in half precision.
    holding = sum(np.allclose(record["held"], record["wanted"], rtol=1e-3) for record in ours)
    print(f"\n{holding} of the {len(ours)} models trained with the printed flags hold our anchors.")
    sys.exit(holding < len(ours))


if __name__ == "__main__":
    main()
