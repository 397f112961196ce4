"""The anchor entries of PaddleDetection's heads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from anchorjax.detectors.base import Detector
from anchorjax.detectors.pyramid import Pyramid
from anchorjax.detectors.trainer import Trainer
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Paste, Result, retrain_note
from anchorjax.frameworks.common.stock import masks_for
from anchorjax.frameworks.common.tiled import by_level, one_scale, shared, size_bounds, training_notes
lazy from anchorjax.frameworks.common.yaml_tree import block

NAME = "paddle"
# Its operator that decodes boxes takes the anchors as integers.
TRAINER = Trainer(name=NAME, resize="stretch", size_multiple=32, whole_numbers=True)


def yolo_entries(levels: Sequence[np.ndarray]) -> dict[str, Any]:
    """Return one list of anchors, finest level first, and the masks, coarsest level first."""
    masks = masks_for(list(map(len, levels)))
    return {"anchors": np.concatenate(levels).tolist(), "anchor_masks": list(map(list, masks[::-1]))}


def entries(detector: Detector, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the entries of an SSD's or a pyramid's `anchor_generator`."""
    if not isinstance(detector, Pyramid):
        return size_bounds(settings["sizes"]) | {"aspect_ratios": settings["ratios"]}
    if detector.one_scale:
        octave = {
            "octave_base_scale": one_scale(settings, NAME),
            "scales_per_octave": len(settings["sizes"][0]),
        }
        return octave | {"aspect_ratios": shared(settings["ratios"], NAME)}
    sizes, ratios = settings["sizes"], by_level(settings["ratios"])
    return {
        "anchor_sizes": sizes if len(sizes) > 1 else sizes[0],
        "aspect_ratios": ratios if len(ratios) > 1 else ratios[0],
    }


def paste(result: Result) -> Paste:
    """Return the head's section."""
    detector, where = result.setting.detector, "Merge into the YAML config"
    if isinstance(detector, Yolo):
        head = yolo_entries([np.rint(level.anchors).astype(int) for level in result.levels])
        note = (
            "Give Gt2YoloTarget, in the TrainReader, the same two entries. Paddle takes only whole numbers."
        )
        return Paste(where, "\n".join(block({"YOLOv3Head": head})), (note, retrain_note(detector)))
    generator, strides = entries(detector, result.parameters), result.parameters["strides"]
    if isinstance(detector, Pyramid):
        name, generator = "RetinaHead" if detector.one_scale else "RPNHead", generator | {"strides": strides}
    else:
        name, generator = "SSDHead", generator | ({"steps": strides} if detector.stock.steps else {})
    return Paste(where, "\n".join(block({name: {"anchor_generator": generator}})), training_notes(result))
