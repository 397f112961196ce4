"""torchvision's `AnchorGenerator` and `DefaultBoxGenerator`."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Paste
from anchorjax.configs.generators.common import generator_format, inverted, training_notes
from anchorjax.detectors.ssd import Ssd

if TYPE_CHECKING:
    from anchorjax.results import Check


def _paste(result: "Check") -> Paste:
    detector, settings = result.setting.detector, result.parameters
    if isinstance(detector, Ssd):
        kind, arguments = (
            "DefaultBoxGenerator",
            [f"aspect_ratios={settings['ratios']}", f"scales={settings['scales']}"],
        )
        arguments += [f"steps={settings['strides']}"] if detector.stock.steps else []
    else:
        kind, sizes = "AnchorGenerator", tuple(map(tuple, settings["sizes"]))
        arguments = [f"sizes={sizes}", f"aspect_ratios=({tuple(settings['ratios'])},) * {len(sizes)}"]
    lines = [
        f"from torchvision.models.detection.anchor_utils import {kind}",
        "",
        f"anchor_generator = {kind}(",
        *(f"    {argument}," for argument in arguments),
        ")",
    ]
    owner = "model.rpn" if detector.name == "faster-rcnn" else "model"
    assign = f"Build the model, then: {owner}.anchor_generator = anchor_generator"
    notes = training_notes(result, lambda scaling: f"model.box_coder.weights = {inverted(scaling)}")
    return Paste("Paste into your training script", "\n".join(lines), (assign, *notes))


FORMAT = generator_format("torchvision", _paste, "tv", "pytorch", "torch")
