"""MMDetection and MMYOLO. One reader serves both, and tells them apart by the generator's key."""

from typing import Any

from anchorjax.detectors.base import Detector
from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Framework, require_levels
from anchorjax.frameworks.common.tiled import adapter
from anchorjax.frameworks.openmmlab import text, trainers
from anchorjax.frameworks.openmmlab.config import PythonConfig
from anchorjax.ssd.parameters import PRESETS

_SSD, _PYRAMID = {"reciprocal": True}, text.PYRAMID_CONVENTIONS
# It cuts the stock sizes to whole pixels.
_SSD512 = PRESETS["ssd512"].replace(sizes=[list(map(int, row)) for row in PRESETS["ssd512"].sizes])
_FAMILIES: dict[str, dict[str, Any]] = {
    "ssd300": _SSD,
    "ssd512": _SSD | {"stock": _SSD512},
    "retinanet": _PYRAMID,
    "faster-rcnn": _PYRAMID,
}
_adapt_tiled = adapter(text.MMDETECTION, _FAMILIES)


def _adapt(detector: Detector) -> Detector:
    if isinstance(detector, Yolo):
        return require_levels(detector, "MMDetection's YOLO", equal=True)
    return _adapt_tiled(detector)


MMDETECTION = Framework(
    text.MMDETECTION,
    text.paste,
    _adapt,
    aliases=("mmdet", "openmmlab"),
    files=(PythonConfig,),
    trainers=(trainers.MMDETECTION,),
    nearest=(("yolact", "retinanet --format mmdetection --size 550 --resize stretch --scales 3"),),
)
MMYOLO = Framework(
    text.MMYOLO,
    text.paste_mmyolo,
    lambda detector: require_levels(detector, "MMYOLO", equal=True),
    trainers=(trainers.MMYOLO,),
)
