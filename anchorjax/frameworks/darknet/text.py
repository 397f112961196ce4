"""The [yolo] and [region] sections of a Darknet cfg."""

from collections.abc import Sequence

import numpy as np

from anchorjax.base.text import listed, pairs
from anchorjax.detectors.base import Detector
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Paste, Result
from anchorjax.frameworks.common.stock import masks_for

NAME, REGION = "darknet", "darknet-region"
RETRAIN = "Darknet's weights hold no anchors: new anchors need training, and old weights need the old cfg."


def cells(anchors: np.ndarray, stride: int) -> str:
    """Return anchors in [region]'s unit."""
    return pairs((anchors / stride).round(12))


def input_note(detector: Detector) -> str:
    """Return the [net] entries under which Darknet sees boxes as the fit did."""
    (width, height), rule = detector.resize.size_wh, detector.resize.rule
    if not detector.trainer.reads_config:
        return f"These anchors are for {detector.trainer.name}, with images {detector.resize}."
    letter_box = {"letterbox": ", letter_box=1", "stretch": ", letter_box=0"}.get(rule, "")
    return f"These anchors are for width={width}, height={height}{letter_box} in [net]."


def _heads(detector: Yolo, counts: Sequence[int]) -> list[tuple[int, str]]:
    """Return the level and the `filters` of each head, in the order of the detector's cfg."""
    return [
        (
            level,
            str(counts[level] * detector.channels[level])
            if detector.channels
            else f"{counts[level]} * (5 + classes)",
        )
        for level in detector.head_order or reversed(range(len(counts)))
    ]


def paste(result: Result) -> Paste:
    """Return the lines of each [yolo] section."""
    detector, counts = result.setting.detector, [len(level.anchors) for level in result.levels]
    masks, blocks, anchors = masks_for(counts), [], pairs(detector.trainer.written(result.anchors))
    for place, (level, filters) in enumerate(_heads(detector, counts), 1):
        stride = detector.strides[level]
        grid = listed((-(-side // stride) for side in detector.resize.size_wh), "x")
        blocks.append(
            f"# Head {place} of {len(counts)}: stride {stride}, {grid} cells. "
            f"The layer before it needs filters={filters}\n"
            f"mask = {listed(masks[level], ',')}\nanchors = {anchors}\nnum = {sum(counts)}"
        )
    where = "Replace these lines in each [yolo] section of the cfg"
    return Paste(where, "\n\n".join(blocks), (input_note(detector), RETRAIN))


def paste_region(result: Result) -> Paste:
    """Return the lines of the [region] section."""
    detector, count = result.setting.detector, len(result.anchors)
    ((_, filters),), (stride,) = _heads(detector, [count]), detector.strides
    text = (
        f"# In cells of {stride} px. The layer before it needs filters={filters}\n"
        f"anchors = {cells(result.anchors, stride)}\nnum = {count}"
    )
    where = "Replace these lines in the [region] section of the cfg"
    return Paste(where, text, (input_note(detector), RETRAIN))
