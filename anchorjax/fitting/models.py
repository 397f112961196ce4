"""Choose the detector that a caller names. Nothing here imports JAX."""

import difflib
import os
import re
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Size
from anchorjax.configs.read import is_anchor_free, read_model
from anchorjax.detectors.base import Detector
from anchorjax.detectors.numbers import parse_strides
from anchorjax.detectors.tiled import Tiled
from anchorjax.frameworks.plain import CLUSTERS
from anchorjax.frameworks.registry import FRAMEWORKS, PRESETS, for_framework, for_trainer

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
    framework: str | None = None,
    flags: Collection[str] = (),
) -> Detector:
    """Return the detector that `model` names, with the settings that are given in place of its own.

    `flags` names further settings that the caller will give, so that a model's file need not.
    """
    if isinstance(model, str | PathLike) and _is_file(model):
        told = {*flags, *(() if size is None else ("size",))}
        detector = read_model(Path(model), trainer=trainer, strides=strides, flags=told)
    else:
        detector = model if isinstance(model, Detector) else _preset(model)
        detector = detector if trainer is None else for_trainer(detector, trainer)
    # A framework may have its own form of a model, so it comes before what the user says of that model.
    if framework is not None and isinstance(detector, Tiled):
        detector = for_framework(detector, framework)
    if strides is not None and parse_strides(strides) != detector.strides:
        detector = detector.with_strides(strides)
    detector = detector.with_input(resize, size)
    detector = detector if framework is None else for_framework(detector, framework)
    detector = detector if anchors is None else detector.with_anchors(anchors)
    return detector if k is None else detector.with_count(k)


def detector_for(
    model: Model, options: Mapping[str, Any], *, anchors: object = None, k: int | None = None
) -> Detector:
    """Return the detector of a call to the library, from the `Options` that describe it."""
    given: dict[str, Any] = {name: options.get(name) for name in ("trainer", "strides", "size", "resize")}
    return choose_detector(model, anchors=anchors, k=k, **given)


def _spelling(model: object) -> str:
    return str(model).strip().lower().replace("_", "-")


def _is_file(model: str | PathLike[str]) -> bool:
    is_preset = isinstance(model, str) and _spelling(model) in (*PRESETS, "none")
    return not is_preset and bool(Path(model).suffix or os.path.lexists(model))


def _preset(model: object) -> Detector:
    if (name := _spelling(model)) in (*PRESETS, "none") and not isinstance(model, PathLike):
        return PRESETS.get(name, CLUSTERS)
    if is_anchor_free(name):
        raise InputError(
            f"{model} has no anchor boxes, so there is nothing to fit: it predicts boxes from points"
        )
    ways = {each: each for each in PRESETS} | dict(x for each in FRAMEWORKS.values() for x in each.nearest)
    begun = [each for each in ways if re.sub(r"\W", "", name).startswith(each.replace("-", ""))]
    near = sorted(begun, key=len)[-1:] or difflib.get_close_matches(name, sorted(ways), 1, 0.7)
    hint = f". The nearest is: --model {ways[near[0]]}" if near else ""
    raise InputError(
        f"model must be a config file, none, or one of {', '.join(PRESETS)}; got {model!r}{hint}"
    )
