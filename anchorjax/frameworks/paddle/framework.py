"""PaddleDetection's forms of the published models."""

from anchorjax.detectors.yolo import Yolo
from anchorjax.frameworks.common.framework import Framework, require_levels
from anchorjax.frameworks.common.tiled import OCTAVES, adapter
from anchorjax.frameworks.paddle import text
from anchorjax.frameworks.paddle.config import PaddleYaml
from anchorjax.ssd.parameters import PRESETS

_SSD300 = {"reciprocal": True, "stock": PRESETS["caffe-ssd300"]}  # Its SSD300 has the sizes for VOC.
_adapt_tiled = adapter(text.NAME, {"ssd300": _SSD300, "retinanet": OCTAVES, "faster-rcnn": {}})
FRAMEWORK = Framework(
    text.NAME,
    text.paste,
    lambda model: require_levels(model, "Paddle") if isinstance(model, Yolo) else _adapt_tiled(model),
    aliases=("paddledetection", "paddlepaddle", "ppdet"),
    files=(PaddleYaml,),
    trainers=(text.TRAINER,),
)
