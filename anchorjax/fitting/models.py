"""Choose the detector that a caller names. Nothing here imports JAX."""

import os
from dataclasses import replace
from os import PathLike
from pathlib import Path

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Size
from anchorjax.configs.read import is_anchor_free, read_model
from anchorjax.detectors.base import Detector
from anchorjax.frameworks.plain import CLUSTERS
from anchorjax.frameworks.registry import PRESETS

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


def _named(model: object) -> Detector:
    name = str(model).strip().lower().replace("_", "-")
    if not isinstance(model, PathLike) and name in (*PRESETS, "none"):
        return PRESETS.get(name, CLUSTERS)
    if isinstance(model, str | PathLike) and (Path(model).suffix or os.path.lexists(model)):
        return read_model(Path(model))
    if is_anchor_free(name):
        raise InputError(
            f"{model} has no anchor boxes, so there is nothing to fit: it predicts boxes from points"
        )
    raise InputError(f"model must be a config file, none, or one of {', '.join(PRESETS)}; got {model!r}")
