"""Anchors for no framework in particular."""

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.base.text import pairs
from anchorjax.detectors.base import Detector
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Framework, Paste, Result


def _paste(result: Result) -> Paste:
    return Paste("Use these width,height pairs, in pixels", pairs(result.anchors, " "))


def _adapt(detector: Detector) -> Detector:
    if not isinstance(detector, Yolo):
        raise InputError(
            f"{detector.name} is fitted in its framework's own parameters, so name that framework"
        )
    return detector


CLUSTERS = Yolo(name="none", resize=Resize("letterbox", (640, 640)), scale_jitter=0.0, framework="plain")
FRAMEWORK = Framework("plain", _paste, _adapt, aliases=("none",))
