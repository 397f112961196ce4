"""Read a detector from its own config."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from anchorjax.base.errors import InputError
from anchorjax.base.files import FileName, as_path
from anchorjax.configs.evidence import with_likeliest_trainer
from anchorjax.detectors.base import Detector
from anchorjax.detectors.numbers import parse_strides
from anchorjax.frameworks.common.framework import Config
from anchorjax.frameworks.common.source import Given, Source
from anchorjax.frameworks.registry import FILES, for_trainer
from anchorjax.frameworks.yolov5.hyp import with_hyp

_WEIGHTS = (
    *(".pt", ".pth", ".weights", ".ckpt", ".h5", ".keras", ".onnx", ".engine", ".pb", ".tflite"),
    *(".torchscript", ".safetensors", ".pdparams", ".pkl"),
)


def read_model(
    path: FileName,
    *,
    hyp: FileName | None = None,
    trainer: str | None = None,
    strides: object = None,
    flags: Collection[str] = (),
) -> Detector:
    """Return the detector that a model's config or checkpoint describes.

    Args:
        path: The file. Faults that a rewrite would repair are told in the detector's `notes`.
        hyp: A hyperparameter file: see `with_hyp`.
        trainer: The program that will train it; by default, the likeliest.
        strides: Its strides, finest first, in place of any that the file shows.
        flags: What the caller will set, so that the file need not: "size", "sizes", "scales", "ratios".

    Raises:
        InputError: It is no such file, the model has no anchor boxes, or its strides cannot be derived.
    """
    given = Given(() if strides is None else parse_strides(strides), frozenset(flags))
    config = read_config(path, given)
    detector = config.detector
    if given.strides and given.strides != detector.strides:
        detector = detector.with_strides(given.strides)
    if not trainer:
        detector = with_likeliest_trainer(detector, config.source)
    elif trainer != detector.trainer.name:
        detector = for_trainer(detector, trainer)
    return detector if hyp is None else with_hyp(detector, hyp)


def read_config(path: FileName, given: Given = Given()) -> Config:  # noqa: B008 (it is frozen)
    """Return a model file, ready to be rewritten. Its kind follows from its extension and its text."""
    path = as_path(path)
    if binary := next((kind for kind in FILES if kind.takes(path)), None):
        return binary.read(path, given)
    _refuse_by_name(path)
    source = replace(Source.read(path), given=given)
    code, kinds = re.sub(r"#[^\r\n]*", "", source.text).replace("\r", "\n"), kinds_named(path) or FILES
    return next((kind for kind in kinds if re.search(kind.pattern, code)), kinds[-1])(source)


def kinds_named(path: Path) -> list[type[Config]]:
    """Return the kinds of model file that have a path's extension."""
    return [kind for kind in FILES if path.suffix.lower() in kind.suffixes]


def _refuse_by_name(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in _WEIGHTS and not path.exists() and not is_anchor_free(path.name):
        raise InputError(f"cannot read {path}: there is no such file")
    if suffix in _WEIGHTS and is_anchor_free(path.name):
        raise InputError(
            f"{path} holds weights, and by its name those of a model that has no anchor boxes: YOLOv8 and "
            'later, YOLOX and Ultralytics\' "u" models are anchor-free'
        )
    if suffix in _WEIGHTS or ".conv" in path.suffixes:
        raise InputError(
            f"{path} holds weights that cannot be read: only checkpoints of YOLOv5 and YOLOv7 can, as "
            "PyTorch 1.6 and later saves them. Give --model the config they were trained with, or a preset"
        )
    if suffix in (".data", ".names"):
        raise InputError(f"{path} describes a data set, not a model: give --model the .cfg")


def is_anchor_free(name: str) -> bool:
    """Tell whether a model, or a file of its weights, is by its name one that has no anchor boxes."""
    names = r"yolo[-_]?v?([89]|[12]\d)(?!\d)|yolov[35][a-z6-]*u\b|yolov\d\w?u$|yolox"
    return bool(re.search(names, name.lower()))
