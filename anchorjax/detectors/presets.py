"""The detectors known by name, with the anchors that their authors published."""

import os
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

from anchorjax.detectors.protocol import Detector
from anchorjax.detectors.pyramid import Pyramid
from anchorjax.detectors.ssd import MobileNetSsd, Ssd
from anchorjax.detectors.yolo import IOU_THRESH, SIDE_RATIO, Yolo, parse_anchors
from anchorjax.errors import InputError
from anchorjax.pyramid.parameters import STYLES
from anchorjax.resize import Resize, Size
from anchorjax.ssd.parameters import PRESETS as SSD_PRESETS
from anchorjax.ssd.parameters import Parameters

_V2_CELLS = "0.57273,0.677385 1.87446,2.06253 3.33843,5.47434 7.88282,3.52778 9.77052,9.16828"
_V3 = "10,13 16,30 33,23  30,61 62,45 59,119  116,90 156,198 373,326"
_TINY = "10,14 23,27 37,58  81,82 135,169 344,319"
_V4 = "12,16 19,36 40,28  36,75 76,55 72,146  142,110 192,243 459,401"
_P6 = "19,27 44,40 38,94  96,68 86,152 180,137  140,301 303,264 238,542  436,615 739,380 925,792"


def _darknet(name: str, size: int, strides: tuple[int, ...], anchors: str, unit: int = 1) -> Yolo:
    # The maintained fork, AlexeyAB's, stretches images unless a cfg says otherwise.
    resize = Resize("stretch", (size, size))
    framework = "darknet" if unit == 1 else "darknet-region"
    stock = parse_anchors(anchors) * unit
    return Yolo(name=name, resize=resize, strides=strides, framework=framework).with_anchors(stock)


def _ultralytics(name: str, size: int, strides: tuple[int, ...], anchors: str) -> Yolo:
    resize = Resize("letterbox", (size, size))
    model = Yolo(name=name, resize=resize, strides=strides, objective="ratio", framework="yolov5")
    return replace(model, floor=SIDE_RATIO).with_anchors(anchors)


def _ssd(name: str, stock: Parameters, *frameworks: str, kind: type[Ssd] = Ssd) -> Ssd:
    # Without steps, each layer has half the cells of the one before, from a stride of 16.
    strides = tuple(map(int, stock.steps or (16 << layer for layer in range(len(stock.sizes)))))
    resize = Resize("stretch", stock.image_size_wh)
    return kind(
        name=name, resize=resize, strides=strides, stock=stock, framework=frameworks[0], frameworks=frameworks
    )


def _pyramid(name: str, strides: tuple[int, ...], base_cells: int, octave: int, *frameworks: str) -> Pyramid:
    return Pyramid(
        name=name,
        resize=Resize("short-side", (800, 800), max_size=1333),
        strides=strides,
        base_cells=base_cells,
        octave=octave,
        framework=frameworks[0],
        frameworks=frameworks,
    )


_P3_TO_P7 = (8, 16, 32, 64, 128)
_MOBILENET = (
    SSD_PRESETS["ssdlite320"]
    .replace(image_size_wh=300, feature_shapes_wh=[19, 10, 5, 3, 2, 1], ratios=[(1, 2, 0.5, 3, 0.3333)] * 6)
    .with_bounds([0.2, 0.95])
)

PRESETS: dict[str, Detector] = {
    detector.name: replace(detector, is_stock=True)
    for detector in (
        _darknet("yolov2", 416, (32,), _V2_CELLS, unit=32),
        _darknet("yolov3", 416, (8, 16, 32), _V3),
        _darknet("yolov3-tiny", 416, (16, 32), _TINY),
        replace(_darknet("yolov4", 608, (8, 16, 32), _V4), floor=IOU_THRESH),
        _darknet("yolov4-tiny", 416, (16, 32), _TINY),
        _ultralytics("yolov5", 640, (8, 16, 32), _V3),
        _ultralytics("yolov5-p6", 1280, (8, 16, 32, 64), _P6),
        _ultralytics("yolov7", 640, (8, 16, 32), _V4),
        _ssd("ssd300", SSD_PRESETS["ssd300"], "ssd-tensorflow", "torchvision", "mmdetection"),
        _ssd("ssd512", SSD_PRESETS["ssd512"], "ssd-tensorflow", "mmdetection"),
        _ssd("ssdlite320", SSD_PRESETS["ssdlite320"], "torchvision"),
        _ssd("tf-ssd-mobilenet", _MOBILENET, "tensorflow", kind=MobileNetSsd),
        replace(_pyramid("tf-fpnlite", _P3_TO_P7, 4, 2, "tensorflow"), resize=Resize("stretch", (320, 320))),
        _pyramid("retinanet", _P3_TO_P7, 4, 3, *STYLES, "keras-retinanet", "tensorflow"),
        # Its proposals train on anchors with an IoU of 0.7.
        replace(_pyramid("faster-rcnn", (4, 8, 16, 32, 64), 8, 1, *STYLES), threshold=0.7),
    )
}

PLAIN_CLUSTERS = Yolo(
    name="none", resize=Resize("letterbox", (640, 640)), scale_jitter=0.0, framework="plain"
)

Model = str | PathLike[str] | Detector | None


def choose_detector(
    model: Model,
    *,
    size: Size | None = None,
    resize: str | None = None,
    anchors: object = None,
    k: int | None = None,
) -> Detector:
    """Return the detector that `model` names, with the settings that are given in place of its own."""
    detector = model if isinstance(model, Detector) else _named(model)
    detector = replace(detector, resize=detector.resize.overruled(resize, size))
    detector = detector if anchors is None else detector.with_anchors(anchors)
    return detector if k is None else detector.with_count(k)


def is_anchor_free(name: str) -> bool:
    """Tell whether a model, or a file of its weights, is by its name one that has no anchor boxes."""
    names = r"yolo[-_]?v?([89]|[12]\d)(?!\d)|yolov[35][a-z6-]*u\b|yolov\d\w?u$|yolox"
    return bool(re.search(names, name.lower()))


def _named(model: object) -> Detector:
    name = str(model).strip().lower().replace("_", "-")
    if not isinstance(model, PathLike) and name in (*PRESETS, "none"):
        return PRESETS.get(name, PLAIN_CLUSTERS)
    if isinstance(model, str | PathLike) and (Path(model).suffix or os.path.lexists(model)):
        from anchorjax.configs.read import read_model

        return read_model(Path(model))
    if is_anchor_free(name):
        raise InputError(
            f"{model} has no anchor boxes, so there is nothing to fit: it predicts boxes from points"
        )
    raise InputError(f"model must be a config file, none, or one of {', '.join(PRESETS)}; got {model!r}")
