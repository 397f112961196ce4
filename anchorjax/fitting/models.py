"""Choose the detector that a caller names. Nothing here imports JAX."""

import os
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Size
from anchorjax.configs.read import is_anchor_free, read_model
from anchorjax.detectors.base import Detector
from anchorjax.frameworks.plain import CLUSTERS
from anchorjax.frameworks.registry import PRESETS, for_trainer

Model = str | PathLike[str] | Detector | None


def choose_detector(
    model: Model,
    *,
    trainer: str | None = None,
    strides: object = None,
    size: Size | None = None,
    resize: str | None = None,
    anchors: object = None,
    k: int | None = None,
) -> Detector:
    """Return the detector that `model` names, with the settings that are given in place of its own."""
    detector = model if isinstance(model, Detector) else _named(model, trainer)
    if trainer is not None and not (detector is not model and detector.config):
        detector = for_trainer(detector, trainer)
    detector = (detector if strides is None else detector.with_strides(strides)).with_input(resize, size)
    detector = detector if anchors is None else detector.with_anchors(anchors)
    return detector if k is None else detector.with_count(k)


def detector_for(
    model: Model, options: Mapping[str, Any], *, anchors: object = None, k: int | None = None
) -> Detector:
    """Return the detector of a call to the library, from the `Options` that describe it."""
    given = {name: options.get(name) for name in ("trainer", "strides", "size", "resize")}
    return choose_detector(model, anchors=anchors, k=k, **given)


def _named(model: object, trainer: str | None) -> Detector:
    name = str(model).strip().lower().replace("_", "-")
    if not isinstance(model, PathLike) and name in (*PRESETS, "none"):
        return PRESETS.get(name, CLUSTERS)
    if isinstance(model, str | PathLike) and (Path(model).suffix or os.path.lexists(model)):
        return read_model(Path(model), trainer=trainer)
    if is_anchor_free(name):
        raise InputError(
            f"{model} has no anchor boxes, so there is nothing to fit: it predicts boxes from points"
        )
    raise InputError(f"model must be a config file, none, or one of {', '.join(PRESETS)}; got {model!r}")
