"""Read a detector from its own config."""

import re
from pathlib import Path

from anchorjax.base.errors import InputError
from anchorjax.base.files import FileName, as_path
from anchorjax.configs.evidence import with_likeliest_trainer
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Config
from anchorjax.frameworks.common.source import Source
from anchorjax.frameworks.registry import FILES, for_trainer
from anchorjax.frameworks.yolov5.hyp import with_hyp

READERS = {suffix: kind for kind in FILES for suffix in kind.suffixes}
_WEIGHTS = (
    *(".pt", ".pth", ".weights", ".ckpt", ".h5", ".keras", ".onnx", ".engine", ".pb", ".tflite"),
    *(".torchscript", ".safetensors"),
)


def read_model(path: FileName, *, hyp: FileName | None = None, trainer: str | None = None) -> Yolo:
    """Return the detector that a Darknet cfg, a YOLOv5 or v7 YAML, or a keras-yolo3 anchor file describes.

    Args:
        path: The file. Faults that a rewrite would repair are told in the detector's `notes`.
        hyp: A hyperparameter file: see `with_hyp`.
        trainer: The program that will train it; by default, the likeliest.

    Raises:
        InputError: It is no such file, the model has no anchor boxes, or its strides cannot be derived.
    """
    config = read_config(path)
    detector = (
        for_trainer(config.detector, trainer)
        if trainer
        else with_likeliest_trainer(config.detector, config.source)
    )
    return detector if hyp is None else with_hyp(detector, hyp)


def read_config(path: FileName) -> Config:
    """Return a model file, ready to be rewritten. Its kind follows from its extension, or else its text."""
    path = as_path(path)
    _refuse_by_name(path)
    source = Source.read(path)
    return (READERS.get(path.suffix.lower()) or _reader_of(source))(source)


def _refuse_by_name(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in _WEIGHTS and is_anchor_free(path.name):
        raise InputError(
            f"{path} holds weights, and by its name those of a model that has no anchor boxes: YOLOv8 and "
            'later, YOLOX and Ultralytics\' "u" models are anchor-free'
        )
    if suffix in _WEIGHTS or ".conv" in path.suffixes:
        raise InputError(
            f"{path} holds weights, which are never loaded. Give --model the .cfg or model .yaml that they "
            "were trained with, or a preset"
        )
    if suffix == ".py":
        raise InputError(
            f"{path} is a Python config, which is never executed. Name a preset with --model and your "
            "anchors with --anchors; --format mmdetection then prints the lines to paste"
        )
    if suffix in (".data", ".names"):
        raise InputError(f"{path} describes a data set, not a model: give --model the .cfg")


def is_anchor_free(name: str) -> bool:
    """Tell whether a model, or a file of its weights, is by its name one that has no anchor boxes."""
    names = r"yolo[-_]?v?([89]|[12]\d)(?!\d)|yolov[35][a-z6-]*u\b|yolov\d\w?u$|yolox"
    return bool(re.search(names, name.lower()))


def _reader_of(source: Source) -> type[Config]:
    code = re.sub(r"#[^\r\n]*", "", source.text)
    return next(kind for kind in FILES if re.search(kind.pattern, code))
