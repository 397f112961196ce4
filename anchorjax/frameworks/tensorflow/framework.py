"""The presets of the TensorFlow Object Detection API, and its own forms of other published models."""

from dataclasses import replace
from typing import Any

from anchorjax.base.resize import Resize
from anchorjax.detectors.ssd import SharedRatioSsd
from anchorjax.frameworks.common.framework import Framework
from anchorjax.frameworks.common.tiled import RETINANET, adapter, ssd
from anchorjax.frameworks.tensorflow import text
from anchorjax.frameworks.tensorflow.pipeline import PipelineConfig
from anchorjax.ssd.parameters import PRESETS

_MOBILENET = (
    PRESETS["ssdlite320"]
    .replace(image_size_wh=300, feature_shapes_wh=[19, 10, 5, 3, 2, 1], ratios=[(1, 2, 0.5, 3, 0.3333)] * 6)
    .with_bounds([0.2, 0.95])
)
_FPNLITE = replace(
    RETINANET, name="tf-fpnlite", family="tf-fpnlite", octave=2, resize=Resize("stretch", (320, 320))
)
_FAMILIES: dict[str, dict[str, Any]] = {
    "tf-ssd-mobilenet": {},
    "tf-fpnlite": text.MULTISCALE_CONVENTIONS,
    "retinanet": text.MULTISCALE_CONVENTIONS | {"octave": 2, "resize": Resize("stretch", (640, 640))},
    "faster-rcnn": text.GRID_CONVENTIONS
    | {
        "strides": (16,),
        "base_cells": 16,
        "scales": ((0.25, 0.5, 1.0, 2.0),),
        "resize": Resize("short-side", (600, 600), max_size=1024),
    },
}
FRAMEWORK = Framework(
    text.NAME,
    text.paste,
    adapter(text.NAME, _FAMILIES),
    aliases=(
        "tf",
        "tfod",
        "tfodapi",
        "tfapi",
        *(f"{tf}objectdetection{api}" for tf in ("tf", "tensorflow") for api in ("", "api")),
    ),
    presets=(ssd("tf-ssd-mobilenet", _MOBILENET, SharedRatioSsd), _FPNLITE),
    files=(PipelineConfig,),
)
