"""Read a detector from its own config."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from anchorjax.configs.files import yaml_nodes
from anchorjax.configs.files.darknet import DarknetCfg
from anchorjax.configs.files.keras_yolo3 import AnchorFile
from anchorjax.configs.files.source import Config, Source
from anchorjax.configs.files.yolov5 import ModelYaml
from anchorjax.detectors.presets import is_anchor_free
from anchorjax.detectors.protocol import Detector
from anchorjax.detectors.yolo import Yolo
from anchorjax.errors import InputError

AnyDetector = TypeVar("AnyDetector", bound=Detector)
FileName = str | os.PathLike[str]

READERS: dict[str, Callable[[Source], Config]] = {".cfg": DarknetCfg, ".yaml": ModelYaml, ".yml": ModelYaml}
_WEIGHTS = (
    *(".pt", ".pth", ".weights", ".ckpt", ".h5", ".keras", ".onnx", ".engine", ".pb", ".tflite"),
    *(".torchscript", ".safetensors"),
)
_WIDEST_JITTER = 0.99  # At 1 a box could shrink to nothing.


def read_model(path: FileName, *, hyp: FileName | None = None) -> Yolo:
    """Return the detector that a Darknet cfg, a YOLOv5 or v7 YAML, or a keras-yolo3 anchor file describes.

    Args:
        path: The file. Faults that a rewrite would repair are told in the detector's `notes`.
        hyp: A hyperparameter file: see `with_hyp`.

    Raises:
        InputError: It is no such file, the model has no anchor boxes, or its strides cannot be derived.
    """
    detector = read_config(path).detector
    return detector if hyp is None else with_hyp(detector, hyp)


def read_config(path: FileName) -> Config:
    """Return a model file, ready to be rewritten. Its kind follows from its extension, or else its text."""
    path = as_path(path)
    _refuse_by_name(path)
    source = Source.read(path)
    return (READERS.get(path.suffix.lower()) or _reader_of(source))(source)


def with_hyp(detector: AnyDetector, path: FileName) -> AnyDetector:
    """Return the detector with the `anchor_t` and the `scale` of a YOLOv5 or v7 hyperparameter file.

    Raises:
        InputError: The file has neither, or one is out of range.
    """
    source = Source.read(as_path(path))
    _, entries = yaml_nodes.top_level(source)
    given = {
        key: yaml_nodes.real(source, entries[key], key) for key in ("anchor_t", "scale") if key in entries
    }
    if not given:
        raise InputError(f"{source.path} is not a hyperparameter file: it has neither anchor_t nor scale")
    at = {key: yaml_nodes.place(source, node) for key, node in entries.items()}
    notes, threshold, jitter = [], detector.threshold, given.get("scale", detector.scale_jitter)
    if not 0 <= jitter <= 1:
        raise InputError(f"{at['scale']}: scale must be from 0 to 1; got {jitter:g}")
    if "anchor_t" in given:
        if given["anchor_t"] <= 1:
            raise InputError(f"{at['anchor_t']}: anchor_t must be above 1; got {given['anchor_t']:g}")
        if detector.objective == "ratio":
            threshold = 1 / given["anchor_t"]
        else:
            notes.append(f"{at['anchor_t']}: anchor_t was not used, as {detector.name} matches boxes by IoU.")
    if "anchors" in entries and not _is_off(entries["anchors"]):
        notes.append(
            f"{at['anchors']}: this `anchors:` entry overrides the model's anchors with placeholders in "
            "training. Remove it, or yours will not be used."
        )
    jitter = min(jitter, _WIDEST_JITTER)
    return replace(detector, threshold=threshold, scale_jitter=jitter, notes=(*detector.notes, *notes))


def as_path(name: FileName) -> Path:
    """Return a path, with a `~` expanded that the shell left alone, as it does in `--model=~/my.cfg`."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 (the method raises for an unknown user)


def _is_off(node: yaml_nodes.Node) -> bool:
    return yaml_nodes.is_null(node) or bool(re.fullmatch(r"0+\.?0*|false", yaml_nodes.word(node).lower()))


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


def _reader_of(source: Source) -> Callable[[Source], Config]:
    code = re.sub(r"#[^\r\n]*", "", source.text)
    if re.search(r"\[ *net(work)? *\]", code, re.IGNORECASE):
        return DarknetCfg
    return ModelYaml if ":" in code else AnchorFile
