"""torchvision's `AnchorGenerator` and `DefaultBoxGenerator`."""

from dataclasses import replace

from anchorjax.detectors.pyramid import Pyramid
from anchorjax.detectors.ssd import Ssd
from anchorjax.frameworks.common.framework import Framework, Paste, Result
from anchorjax.frameworks.common.tiled import RETINANET, adapter, by_level, inverted, ssd, training_notes
from anchorjax.ssd.parameters import PRESETS


def _paste(result: Result) -> Paste:
    detector, settings = result.setting.detector, result.parameters
    if isinstance(detector, Ssd):
        kind, arguments = (
            "DefaultBoxGenerator",
            [f"aspect_ratios={settings['ratios']}", f"scales={settings['scales']}"],
        )
        arguments += [f"steps={settings['strides']}"] if detector.stock.steps else []
    else:
        kind, sizes = "AnchorGenerator", tuple(map(tuple, settings["sizes"]))
        ratios = tuple(map(tuple, by_level(settings["ratios"])))
        times = f" * {len(sizes)}" if len(ratios) == 1 else ""
        arguments = [f"sizes={sizes}", f"aspect_ratios={ratios}{times}"]
    lines = [
        f"from torchvision.models.detection.anchor_utils import {kind}",
        "",
        f"anchor_generator = {kind}(",
        *(f"    {argument}," for argument in arguments),
        ")",
    ]
    owner = "model.rpn" if isinstance(detector, Pyramid) and detector.proposes else "model"
    assign = f"Build the model, then: {owner}.anchor_generator = anchor_generator"
    notes = training_notes(result, lambda scaling: f"model.box_coder.weights = {inverted(scaling)}")
    return Paste("Paste into your training script", "\n".join(lines), (assign, *notes))


_SSD = {"reciprocal": True, "chained": True}
_PYRAMID = {"style": "torchvision", "whole_sizes": True, "rounding": 0}
_FASTER_RCNN = replace(
    RETINANET,
    name="faster-rcnn",
    family="faster-rcnn",
    strides=(4, 8, 16, 32, 64),
    base_cells=8,
    octave=1,
    threshold=0.7,  # Its proposals train on anchors with this IoU.
    proposes=True,
)
FRAMEWORK = Framework(
    "torchvision",
    _paste,
    adapter(
        "torchvision", {"ssd300": _SSD, "ssdlite320": _SSD, "retinanet": _PYRAMID, "faster-rcnn": _PYRAMID}
    ),
    aliases=("tv", "pytorch", "torch"),
    presets=(ssd("ssdlite320", PRESETS["ssdlite320"]), RETINANET, _FASTER_RCNN),
    nearest=(("mask-rcnn", "faster-rcnn"), ("keypoint-rcnn", "faster-rcnn")),
)
