"""The trainers and presets of YOLOv5 and YOLOv7."""

import math
from dataclasses import replace

from anchorjax.detectors.trainer import Trainer
from anchorjax.frameworks.common.framework import Framework, require_levels
from anchorjax.frameworks.common.stock import V3, V4, yolo
from anchorjax.frameworks.yolov5 import text
from anchorjax.frameworks.yolov5.checkpoint import Checkpoint
from anchorjax.frameworks.yolov5.model_yaml import ModelYaml

_P6 = "19,27 44,40 38,94  96,68 86,152 180,137  140,301 303,264 238,542  436,615 739,380 925,792"

YOLOV5 = Trainer(
    name="yolov5",
    reads_config=False,
    square="long",
    size_multiple=32,
    objective="ratio",
    least_side=2,
    most_aspect=100,
    refits=True,
    marks=("utils/augmentations.py",),
)
_YOLOV7 = replace(
    YOLOV5,
    name="yolov7",
    most_aspect=20,
    scales=(0.1, 2.0),
    marks=("train_aux.py", "utils/datasets.py:1.1 + scale"),
    keys=r"\b(IDetect|IAuxDetect|IKeypoint|IBin|SPPCSPC|MP)\b",
)
_OBB = replace(
    YOLOV5,
    name="yolov5-obb",
    least_side=0,
    most_aspect=math.inf,
    long_edges=True,
    marks=("utils/rboxs_utils.py",),
    label_format="dota",
)

FRAMEWORK = Framework(
    text.NAME,
    text.paste,
    lambda detector: require_levels(detector, "YOLOv5's YAML", equal=True),
    aliases=("yolov7", "v5", "v7", "yolo5", "yolo7", "ultralytics", "yaml"),
    presets=(
        yolo("yolov5", YOLOV5, 640, (8, 16, 32), V3),
        yolo("yolov5-p6", YOLOV5, 1280, (8, 16, 32, 64), _P6),
        replace(yolo("yolov7", _YOLOV7, 640, (8, 16, 32), V4), head_order=(0, 1, 2)),
    ),
    files=(ModelYaml, Checkpoint),
    trainers=(YOLOV5, _YOLOV7, _OBB),
)
