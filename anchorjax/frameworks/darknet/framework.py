"""Darknet's presets, and its two kinds of head."""

from dataclasses import replace

from anchorjax.base.errors import InputError
from anchorjax.detectors.base import Detector
from anchorjax.detectors.numbers import parse_anchors
from anchorjax.frameworks.common.framework import Framework, require_levels
from anchorjax.frameworks.common.stock import V3, V4, yolo
from anchorjax.frameworks.darknet import text
from anchorjax.frameworks.darknet.cfg import DarknetCfg
from anchorjax.frameworks.darknet.trainers import DARKNET, PJREDDIE, TRAINERS

_V2_CELLS = "0.57273,0.677385 1.87446,2.06253 3.33843,5.47434 7.88282,3.52778 9.77052,9.16828"
_TINY = "10,14 23,27 37,58  81,82 135,169 344,319"


def _adapt_region(detector: Detector) -> Detector:
    if len(require_levels(detector, "Darknet's [region]").strides) > 1:
        raise InputError(f"Darknet's [region] has one level, and {detector.name} has {len(detector.strides)}")
    return detector


FRAMEWORK = Framework(
    text.NAME,
    text.paste,
    lambda detector: require_levels(detector, "Darknet"),
    aliases=("cfg", "yolov3", "yolov4"),
    presets=(
        yolo("yolov3", DARKNET, 416, (8, 16, 32), V3),
        yolo("yolov3-tiny", DARKNET, 416, (16, 32), _TINY),
        replace(yolo("yolov4", DARKNET, 608, (8, 16, 32), V4), iou_thresh=0.213, head_order=(0, 1, 2)),
        # Its masks are 1,2,3 and 3,4,5, so no head trains the first anchor.
        replace(yolo("yolov4-tiny", DARKNET, 416, (16, 32), _TINY), idle=(0,)),
    ),
    files=(DarknetCfg,),
    trainers=TRAINERS,
    variants=(text.REGION,),  # A YOLOv2's own cfg wants cells.
)
REGION = Framework(
    text.REGION,
    text.paste_region,
    _adapt_region,
    aliases=("region", "yolov2"),
    presets=(yolo("yolov2", DARKNET, 416, (32,), parse_anchors(_V2_CELLS) * 32),),
    trainers=(DARKNET, PJREDDIE),
)
