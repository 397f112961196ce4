"""The `anchors:` entry of a YOLOv5 or YOLOv7 model YAML."""

import math
from collections.abc import Sequence

import numpy as np

from anchorjax.base.text import pairs
from anchorjax.detectors.base import Detector
from anchorjax.frameworks.common.framework import Paste, Result

NAME = "yolov5"


def rows(strides: Sequence[int], levels: Sequence[np.ndarray]) -> list[str]:
    """Return the lines under `anchors:`, without their indent."""
    return [
        f"- [{pairs(anchors)}]  # P{math.log2(stride):.3g}/{stride}"
        for stride, anchors in zip(strides, levels, strict=True)
    ]


def training_notes(detector: Detector, model: str = "YOUR_MODEL.yaml") -> tuple[str, ...]:
    """Return what it takes for the trainer to use a YAML's anchors."""
    return (
        f"Train with: --cfg {model} --noautoanchor --img-size {max(detector.resize.size_wh)}",
        "New anchors need training. Without these flags, or with --resume, the trainer "
        "uses other anchors. Also remove any `anchors:` entry from the --hyp file.",
    )


def paste(result: Result) -> Paste:
    """Return the entry. YOLOv5 reverses the rows by itself where Detect takes the coarsest level first."""
    detector = result.setting.detector
    lines = rows(detector.strides, [level.anchors for level in result.levels])
    return Paste("Paste into the model's YAML", "\n  ".join(["anchors:", *lines]), training_notes(detector))
