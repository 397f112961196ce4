"""The other ways to find anchors, each as a function from (N, 2) sizes at 640 px and k to (k, 2) anchors."""

import contextlib
import importlib.util
import io
import logging
import random
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from experiments.measure import keep_peers_offline

Method = Callable[[np.ndarray, int], np.ndarray]
SIZE = 640


def shape_ious(wh: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Return the (N, k) shape IoU in NumPy."""
    overlap = np.minimum(wh[:, :1], anchors[:, 0]) * np.minimum(wh[:, 1:], anchors[:, 1])
    return overlap / (wh[:, :1] * wh[:, 1:] + anchors.prod(axis=1) - overlap)


def side_ratios(wh: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Return the (N, k) side ratio in NumPy."""
    across, down = (wh[:, side, None] / anchors[:, side] for side in (0, 1))
    return np.minimum(np.minimum(across, 1 / across), np.minimum(down, 1 / down))


def scores(wh: np.ndarray, anchors: np.ndarray) -> tuple[float, float]:
    """Return the mean IoU and the ratio fitness, without anchorjax."""
    best = side_ratios(wh, anchors).max(axis=1)
    return shape_ious(wh, anchors).max(axis=1).mean(), (best * (best > 0.25)).mean()


def lloyd(wh: np.ndarray, k: int, middle: Callable[..., np.ndarray]) -> np.ndarray:
    """The script that people paste: random boxes as centres, then IoU assignment until nothing changes."""
    anchors, owners = np.random.default_rng(0).choice(wh, k, replace=False), None
    for _ in range(300):
        previous, owners = owners, shape_ious(wh, anchors).argmax(axis=1)
        if np.array_equal(previous, owners):
            break
        for index in np.unique(owners):
            anchors[index] = middle(wh[owners == index], axis=0)
    return anchors


def yolov5(wh: np.ndarray, k: int) -> np.ndarray:
    """YOLOv5's `kmean_anchors`, with its defaults."""
    from yolov5.utils.autoanchor import kmean_anchors

    _seed_peers()
    labels = np.hstack([np.zeros((len(wh), 3)), wh / SIZE])
    dataset = SimpleNamespace(shapes=np.array([[SIZE, SIZE]]), labels=[labels])
    with _quiet():
        return np.array(kmean_anchors(dataset, n=k, img_size=SIZE, verbose=False), float)


def mmdetection(wh: np.ndarray, k: int, *, evolve: bool) -> np.ndarray:
    """MMDetection's k-means, or its differential evolution, with the defaults of its script."""
    tool = _mmdetection_tool()

    class Given(tool.YOLODEAnchorOptimizer if evolve else tool.YOLOKMeansAnchorOptimizer):
        def get_whs_and_shapes(self) -> tuple[np.ndarray, np.ndarray]:
            return wh, np.full(wh.shape, SIZE)

    _seed_peers()
    logger = logging.getLogger(__name__)
    with _quiet():
        optimizer = Given(k, 1000, dataset=None, input_shape=[SIZE, SIZE], logger=logger, device="cpu")
        return np.array(optimizer.differential_evolution() if evolve else optimizer.kmeans_anchors(), float)


def available(*, evolve: bool = False) -> dict[str, Method]:
    """Return the plain scripts, and those peers that are installed, imported already."""
    methods: dict[str, Method] = {
        "IoU k-means": partial(lloyd, middle=np.mean),
        "IoU k-medians": partial(lloyd, middle=np.median),
    }
    keep_peers_offline()
    if importlib.util.find_spec("yolov5"):
        importlib.import_module("yolov5.utils.autoanchor")
        methods["YOLOv5"] = yolov5
    if importlib.util.find_spec("mmdet"):
        _mmdetection_tool()
        methods["MMDetection k-means"] = partial(mmdetection, evolve=False)
        methods |= {"MMDetection evolution": partial(mmdetection, evolve=True)} if evolve else {}
    return methods


@cache
def _mmdetection_tool() -> Any:
    import mmdet

    path = Path(mmdet.__file__).parent / ".mim/tools/analysis_tools/optimize_anchors.py"
    spec = importlib.util.spec_from_file_location("optimize_anchors", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.ProgressBar = partial(module.ProgressBar, file=io.StringIO())
    return module


def _seed_peers() -> None:
    import torch

    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    torch.manual_seed(0)


@contextlib.contextmanager
def _quiet() -> Any:
    logging.disable(logging.WARNING)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield
    logging.disable(logging.NOTSET)
