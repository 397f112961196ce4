"""Anchors as text to paste into each framework's config."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from anchorjax.configs import generators
from anchorjax.configs.formats import darknet, keras_yolo3, mmdetection, plain, yolov5
from anchorjax.configs.formats.common import Format, Paste, pairs
from anchorjax.detectors.protocol import Detector
from anchorjax.detectors.tiled import Tiled
from anchorjax.errors import InputError

if TYPE_CHECKING:
    from anchorjax.results import Check

__all__ = ["FORMATS", "Paste", "for_framework", "pairs", "paste"]

FORMATS = {
    entry.name: entry
    for entry in (
        darknet.FORMAT,
        darknet.REGION,
        yolov5.FORMAT,
        keras_yolo3.FORMAT,
        mmdetection.FORMAT,
        plain.FORMAT,
    )
}


def paste(result: "Check") -> Paste:
    """Return a result's anchors in the format of its detector's framework.

    Raises:
        InputError: That framework cannot express them.
    """
    detector = result.setting.detector
    chosen = _format(detector, detector.framework)
    chosen.require(detector)
    return chosen.paste(result)


def for_framework(detector: Detector, name: str) -> Detector:
    """Return the detector, with its anchors to be printed for the framework `name`.

    A YOLO's fit is unchanged. An SSD or a pyramid is then fitted within what that framework can express.

    Raises:
        InputError: There is no such framework, or it cannot express this detector's anchors.

    >>> from anchorjax.detectors.presets import PRESETS
    >>> for_framework(PRESETS["yolov3"], "MMDet").framework
    'mmdetection'
    """
    chosen = _format(detector, name)
    if chosen is darknet.FORMAT and detector.framework == darknet.REGION.name:
        chosen = darknet.REGION  # A YOLOv2's own cfg wants cells.
    chosen.require(detector)
    return replace(detector, framework=chosen.name)


def _format(detector: Detector, name: str) -> Format:
    # MMDetection has a format of each kind: the one that suits the detector comes last, and wins.
    entries = [*generators.FORMATS.values(), *FORMATS.values()][:: -1 if isinstance(detector, Tiled) else 1]
    known = {_bare(word): entry for entry in entries for word in (entry.name, *entry.aliases)}
    if (chosen := known.get(_bare(name))) is None:
        raise InputError(f"format must be one of {', '.join(FORMATS | generators.FORMATS)}; got {name!r}")
    return chosen


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())
