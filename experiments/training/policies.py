"""The ways of choosing anchors that the comparison trains with."""

import contextlib
import io
import random
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np
lazy import torch
lazy from yolov5.utils.autoanchor import check_anchors

import anchorjax as aj
from experiments.measure import keep_peers_offline
from experiments.training.runs import RULES

POLICIES = ("stock", "autoanchor", "free", "default", "from-scratch")


def choose(labels: aj.Dataset, size: int) -> dict[str, dict[str, Any]]:
    """Return, by rule and policy, the anchors, their mean IoU, and for the stock ones the verdict.

    AutoAnchor is among the policies only where the `yolov5` package is installed.
    """
    peer = {"autoanchor": autoanchor(labels, size)} if find_spec("yolov5") else {}
    chosen: dict[str, dict[str, Any]] = {}
    for rule, preset in RULES.items():
        model = aj.PRESETS[preset]
        policies = {
            "stock": np.concatenate(model.anchors),
            **peer,
            "free": aj.fit(labels, model=None, size=size, objective=model.objective).anchors,
            "default": aj.fit(labels, model=model, size=size).anchors,
            "from-scratch": aj.fit(labels, model=model, size=size, from_scratch=True).anchors,
        }
        chosen[rule] = {name: _describe(labels, anchors) for name, anchors in policies.items()}
        verdict = aj.verdict(labels, model, size=size)
        chosen[rule]["stock"]["verdict"] = f"{verdict.verdict} ({verdict.gain:+.3f})"
    return chosen


def _describe(labels: aj.Dataset, anchors: np.ndarray) -> dict[str, Any]:
    mean_iou = float(aj.evaluate(labels.wh, anchors).mean_iou)
    return {"anchors": np.round(np.asarray(anchors, float), 2).tolist(), "mean_iou": mean_iou, "verdict": ""}


def autoanchor(labels: aj.Dataset, size: int, seed: int = 0) -> np.ndarray:
    """Return the anchors that YOLOv5's own check leaves in a stock model: new ones, or still the stock."""
    keep_peers_offline()
    model = aj.PRESETS["yolov5"]
    strides = torch.tensor(model.strides).float()
    head = SimpleNamespace(anchors=torch.tensor(model.anchors) / strides[:, None, None], stride=strides)
    rows = np.pad(labels.wh / size, ((0, 0), (3, 0)))
    images = [rows[labels.image_index == image] for image in np.unique(labels.image_index)]
    dataset = SimpleNamespace(shapes=np.full((len(images), 2), size), labels=images)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (YOLOv5 draws from the global generators)
    with contextlib.redirect_stderr(io.StringIO()):
        check_anchors(dataset, SimpleNamespace(model=[head]), thr=4.0, imgsz=size)
    return (head.anchors * strides[:, None, None]).reshape(-1, 2).numpy()
