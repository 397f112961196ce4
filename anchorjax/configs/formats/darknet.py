"""The [yolo] and [region] sections of a Darknet cfg."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from anchorjax.configs.formats.common import Format, Paste, listed, pairs, require_levels
from anchorjax.detectors.protocol import Detector
from anchorjax.errors import InputError

if TYPE_CHECKING:
    from anchorjax.results import Check

RETRAIN = "Darknet's weights hold no anchors: new anchors need training, and old weights need the old cfg."
_FINEST_FIRST = ("yolov4", "yolov7")  # The presets whose published cfgs list their heads that way.


def masks_for(counts: Sequence[int]) -> list[tuple[int, ...]]:
    """Return each level's places in a list of anchors that starts with the finest level."""
    return [tuple(range(*ends)) for ends in pairwise(accumulate(counts, initial=0))]


def cells(anchors: np.ndarray, stride: int) -> str:
    """Return anchors in [region]'s unit."""
    return pairs((anchors / stride).round(12))


def input_note(detector: Detector) -> str:
    """Return the [net] entries under which Darknet sees boxes as the fit did."""
    (width, height), rule = detector.resize.size_wh, detector.resize.rule
    letter_box = {"letterbox": ", letter_box=1", "stretch": ", letter_box=0"}.get(rule, "")
    return f"These anchors are for width={width}, height={height}{letter_box} in [net]."


def _heads(detector: Detector, counts: Sequence[int]) -> list[tuple[int, str]]:
    """Return the level and the `filters` of each head, in the order of the detector's cfg."""
    if detector.config is not None:
        from anchorjax.configs.files.darknet import DarknetCfg
        from anchorjax.configs.read import read_config

        cfg = read_config(detector.config)
        if isinstance(cfg, DarknetCfg) and cfg.detector.strides == detector.strides:
            in_file = sorted(enumerate(cfg.heads), key=lambda entry: entry[1].section.start)
            return [(level, str(counts[level] * head.channels)) for level, head in in_file]
    heads = [(level, f"{count} * (5 + classes)") for level, count in enumerate(counts)]
    return heads if detector.name in _FINEST_FIRST else heads[::-1]


def _paste(result: "Check") -> Paste:
    detector, counts = result.setting.detector, [len(level.anchors) for level in result.levels]
    masks, blocks = masks_for(counts), []
    for place, (level, filters) in enumerate(_heads(detector, counts), 1):
        stride = detector.strides[level]
        grid = listed((-(-side // stride) for side in detector.resize.size_wh), "x")
        blocks.append(
            f"# Head {place} of {len(counts)}: stride {stride}, {grid} cells. "
            f"The layer before it needs filters={filters}\n"
            f"mask = {listed(masks[level], ',')}\nanchors = {pairs(result.anchors)}\nnum = {sum(counts)}"
        )
    where = "Replace these lines in each [yolo] section of the cfg"
    return Paste(where, "\n\n".join(blocks), (input_note(detector), RETRAIN))


def _paste_region(result: "Check") -> Paste:
    detector, count = result.setting.detector, len(result.anchors)
    ((_, filters),), (stride,) = _heads(detector, [count]), detector.strides
    text = (
        f"# In cells of {stride} px. The layer before it needs filters={filters}\n"
        f"anchors = {cells(result.anchors, stride)}\nnum = {count}"
    )
    where = "Replace these lines in the [region] section of the cfg"
    return Paste(where, text, (input_note(detector), RETRAIN))


def _require_one_level(detector: Detector) -> None:
    if len(require_levels(detector, "Darknet's [region]").strides) > 1:
        raise InputError(f"Darknet's [region] has one level, and {detector.name} has {len(detector.strides)}")


FORMAT = Format(
    "darknet",
    _paste,
    require=lambda detector: require_levels(detector, "Darknet"),
    aliases=("cfg", "yolov3", "yolov4"),
)
REGION = Format("darknet-region", _paste_region, _require_one_level, aliases=("region", "yolov2"))
