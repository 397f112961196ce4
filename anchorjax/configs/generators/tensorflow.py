"""The `anchor_generator` of the TensorFlow Object Detection API's pipeline.config."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Paste
from anchorjax.configs.generators.common import generator_format, inverted, training_notes
from anchorjax.detectors.ssd import Ssd
from anchorjax.errors import InputError

if TYPE_CHECKING:
    from anchorjax.results import Check


def _paste(result: "Check") -> Paste:
    settings, strides = result.parameters, result.parameters["strides"]
    if isinstance(result.setting.detector, Ssd):
        kind = "ssd_anchor_generator"
        entries = [f"num_layers: {len(strides)}", *(f"scales: {scale}" for scale in settings["scales"])]
    else:
        kind, finest = "multiscale_anchor_generator", strides[0].bit_length() - 1
        if strides != [1 << level for level in range(finest, finest + len(strides))]:
            raise InputError(
                f"TensorFlow's levels have strides that double from a power of two; got {strides}"
            )
        entries = [
            f"min_level: {finest}",
            f"max_level: {finest + len(strides) - 1}",
            f"anchor_scale: {settings['scales'][0]}",
            f"scales_per_octave: {len(settings['sizes'][0])}",
        ]
    entries += [f"aspect_ratios: {ratio}" for ratio in settings["ratios"]]
    lines = ["anchor_generator {", f"  {kind} {{", *(f"    {entry}" for entry in entries), "  }", "}"]
    coder = "x_scale: {} y_scale: {} width_scale: {} height_scale: {} in the faster_rcnn_box_coder"
    notes = training_notes(result, lambda scaling: coder.format(*inverted(scaling)))
    return Paste("Paste over the anchor_generator in pipeline.config", "\n".join(lines), notes)


FORMAT = generator_format(
    "tensorflow",
    _paste,
    "tf",
    "tfod",
    "tfodapi",
    "tfapi",
    "tfobjectdetection",
    "tfobjectdetectionapi",
    "tensorflowobjectdetection",
    "tensorflowobjectdetectionapi",
)
