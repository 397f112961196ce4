"""The `anchors:` entry of a YOLOv5 or YOLOv7 model YAML."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from anchorjax.configs.formats.common import Format, Paste, pairs, require_levels
from anchorjax.detectors.protocol import Detector

if TYPE_CHECKING:
    from anchorjax.results import Check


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
        "New anchors need training. Without --cfg, or with --resume, the checkpoint's anchors win; without "
        "--noautoanchor, AutoAnchor may replace these. An `anchors:` entry in the --hyp file overrides them "
        "too: remove it.",
    )


def _paste(result: "Check") -> Paste:
    # YOLOv5 reverses the rows by itself where Detect takes the coarsest level first.
    detector = result.setting.detector
    lines = rows(detector.strides, [level.anchors for level in result.levels])
    return Paste("Paste into the model's YAML", "\n  ".join(["anchors:", *lines]), training_notes(detector))


FORMAT = Format(
    "yolov5",
    _paste,
    require=lambda detector: require_levels(detector, "YOLOv5's YAML", equal=True),
    aliases=("yolov7", "v5", "v7", "yolo5", "yolo7", "ultralytics", "yaml"),
)
