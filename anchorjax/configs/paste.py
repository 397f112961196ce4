"""Anchors as text to paste into each framework's config."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from anchorjax.results import Check


class Paste(NamedTuple):
    """Where the text goes, the text, and what else the framework needs before it trains with it."""

    where: str
    text: str
    notes: tuple[str, ...] = ()


def paste(result: "Check") -> Paste:
    """Return a result's anchors in the format of its detector's framework."""
    return _FORMATS[result.setting.detector.framework](result)


def pairs(anchors: np.ndarray, separator: str = ", ") -> str:
    """Return `w,h` pairs with two decimals, or with as many more as their values have.

    >>> pairs(np.array([[10, 13.5], [0.123, 4]]))
    '10.00,13.50, 0.123,4.00'
    """
    return separator.join(
        ",".join(np.format_float_positional(side, min_digits=2) for side in wh) for wh in anchors
    )


def _plain(result: "Check") -> Paste:
    return Paste("Anchors, as width,height in pixels", pairs(result.anchors, " "))


def _yolov5(result: "Check") -> Paste:
    rows = [
        f"  - [{pairs(level.anchors)}]  # P{math.log2(level.stride):g}/{level.stride}"
        for level in result.levels
    ]
    size = max(result.setting.detector.resize.size_wh)
    notes = (
        f"Train with: --cfg YOUR_MODEL.yaml --noautoanchor --img-size {size}",
        "Without --cfg, or with --resume, the checkpoint's anchors win; without --noautoanchor, AutoAnchor "
        "may replace these. An `anchors:` entry in the --hyp file overrides them too: remove it.",
    )
    return Paste("Paste into the model's YAML", "\n".join(["anchors:", *rows]), notes)


_RETRAIN = "Darknet's weights hold no anchors: new anchors need training, and old weights need the old cfg."


def _darknet(result: "Check") -> Paste:
    notes, first = [], 0
    for level in result.levels:
        mask = ",".join(map(str, range(first, first := first + len(level.anchors))))
        notes.append(
            f"On stride {level.stride}: mask = {mask}, and in the layer before it "
            f"filters = {len(level.anchors)} × (5 + classes)"
        )
    text = f"anchors = {pairs(result.anchors)}\nnum = {len(result.anchors)}"
    return Paste("Paste into every [yolo] section of the cfg", text, (*notes, _RETRAIN))


def _darknet_region(result: "Check") -> Paste:
    stride, count = result.levels[0].stride, len(result.anchors)
    text = f"anchors = {pairs((result.anchors / stride).round(7))}\nnum = {count}"
    notes = (f"In the layer before it: filters = {count} × (5 + classes)", _RETRAIN)
    return Paste(f"Paste into the [region] section of the cfg (in cells of {stride} px)", text, notes)


_FORMATS: dict[str, Callable[["Check"], Paste]] = {
    "plain": _plain,
    "yolov5": _yolov5,
    "darknet": _darknet,
    "darknet-region": _darknet_region,
}
