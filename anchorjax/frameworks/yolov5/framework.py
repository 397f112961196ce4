"""The presets of YOLOv5 and YOLOv7."""

from dataclasses import replace

from anchorjax.frameworks.common.framework import Framework, require_levels
from anchorjax.frameworks.common.stock import V3, V4, yolo
from anchorjax.frameworks.yolov5 import text
from anchorjax.frameworks.yolov5.model_yaml import ModelYaml

_P6 = "19,27 44,40 38,94  96,68 86,152 180,137  140,301 303,264 238,542  436,615 739,380 925,792"

FRAMEWORK = Framework(
    text.NAME,
    text.paste,
    lambda detector: require_levels(detector, "YOLOv5's YAML", equal=True),
    aliases=("yolov7", "v5", "v7", "yolo5", "yolo7", "ultralytics", "yaml"),
    presets=(
        replace(yolo("yolov5", "letterbox", 640, (8, 16, 32), V3), objective="ratio"),
        replace(yolo("yolov5-p6", "letterbox", 1280, (8, 16, 32, 64), _P6), objective="ratio"),
        replace(yolo("yolov7", "letterbox", 640, (8, 16, 32), V4), objective="ratio", head_order=(0, 1, 2)),
    ),
    files=(ModelYaml,),
)
