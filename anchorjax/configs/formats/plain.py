"""Anchors for no framework in particular."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Format, Paste, pairs
from anchorjax.detectors.protocol import Detector
from anchorjax.detectors.yolo import Yolo
from anchorjax.errors import InputError

if TYPE_CHECKING:
    from anchorjax.results import Check


def _paste(result: "Check") -> Paste:
    return Paste("Use these width,height pairs, in pixels", pairs(result.anchors, " "))


def _require(detector: Detector) -> None:
    if not isinstance(detector, Yolo):
        raise InputError(
            f"{detector.name} is fitted in its framework's own parameters, so name that framework"
        )


FORMAT = Format("plain", _paste, require=_require, aliases=("none",))
