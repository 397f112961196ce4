"""The ways of choosing anchors that the comparison trains with."""

import contextlib
import io
import random
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np

import anchorjax as aj
from experiments.measure import keep_peers_offline
from experiments.training.runs import RULES

MAIN = ("stock", "autoanchor", "free", "default")


def choose(labels: aj.Dataset, size: int, *, variants: bool = True) -> dict[str, dict[str, Any]]:
    """Return, by rule and policy, the anchors, their mean IoU, and the verdict on replacing them.

    AutoAnchor is among the policies only where the `yolov5` package is installed.
    """
    peer = {"autoanchor": autoanchor(labels, size)} if find_spec("yolov5") else {}
    chosen: dict[str, dict[str, Any]] = {}
    for rule, preset in RULES.items():
        model = aj.PRESETS[preset]
        default = aj.fit(labels, model=model, size=size).anchors
        free = aj.fit(labels, model=None, size=size, objective=model.objective).anchors
        policies = {"stock": np.concatenate(model.anchors), **peer, "free": free, "default": default}
        if variants:
            policies |= _variants(labels, model, size) | _drifts(default, model)
        chosen[rule] = {name: _describe(labels, model, size, anchors) for name, anchors in policies.items()}
    return chosen


def _describe(labels: aj.Dataset, model: aj.Yolo, size: int, anchors: np.ndarray) -> dict[str, Any]:
    verdict = aj.verdict(labels, model, size=size, anchors=anchors)
    return {
        "anchors": np.round(np.asarray(anchors, float), 2).tolist(),
        "mean_iou": float(aj.evaluate(labels.wh, anchors).mean_iou),
        "verdict": verdict.verdict,
        "gain": verdict.gain,
    }


def _variants(labels: aj.Dataset, model: aj.Yolo, size: int) -> dict[str, np.ndarray]:
    """Return the fits that differ from the default in one choice each."""
    changes = {
        "jitter-0": {"scale_jitter": 0},
        "recall-1": {"recall_weight": 1},
        "other-match": {"objective": "iou" if model.objective == "ratio" else "ratio"},
    }
    return {
        name: aj.fit(labels, **{"model": model, "size": size, **how}).anchors for name, how in changes.items()
    }


def _drifts(anchors: np.ndarray, model: aj.Yolo) -> dict[str, np.ndarray]:
    """Return the default, made worse within its ranges: to show what a loss of objective costs in AP."""
    noise = np.random.default_rng(0).normal(size=anchors.shape)
    return {f"drift-{reach}": model.space().settle(anchors * np.exp(reach * noise)) for reach in (0.3, 0.6)}


def autoanchor(labels: aj.Dataset, size: int, seed: int = 0) -> np.ndarray:
    """Return the anchors that YOLOv5's own check leaves in a stock model: new ones, or still the stock."""
    keep_peers_offline()
    import torch
    from yolov5.utils.autoanchor import check_anchors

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
