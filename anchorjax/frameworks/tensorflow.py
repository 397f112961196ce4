"""The `anchor_generator` of the TensorFlow Object Detection API's pipeline.config."""

from dataclasses import replace

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.detectors.ssd import SharedRatioSsd, Ssd
from anchorjax.frameworks.common.framework import Framework, Paste, Result
from anchorjax.frameworks.common.tiled import RETINANET, adapter, inverted, ssd, training_notes
from anchorjax.ssd.parameters import PRESETS


def _paste(result: Result) -> Paste:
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


_PYRAMID = dict.fromkeys(
    ("scales_on_strides", "one_scale", "wide_ratios", "centred", "centred_if_divisible"), True
)
_MOBILENET = (
    PRESETS["ssdlite320"]
    .replace(image_size_wh=300, feature_shapes_wh=[19, 10, 5, 3, 2, 1], ratios=[(1, 2, 0.5, 3, 0.3333)] * 6)
    .with_bounds([0.2, 0.95])
)
_FPNLITE = replace(
    RETINANET, name="tf-fpnlite", family="tf-fpnlite", octave=2, resize=Resize("stretch", (320, 320))
)
FRAMEWORK = Framework(
    "tensorflow",
    _paste,
    adapter("tensorflow", {"tf-ssd-mobilenet": {}, "tf-fpnlite": _PYRAMID, "retinanet": _PYRAMID}),
    aliases=(
        "tf",
        "tfod",
        "tfodapi",
        "tfapi",
        *(f"{tf}objectdetection{api}" for tf in ("tf", "tensorflow") for api in ("", "api")),
    ),
    presets=(ssd("tf-ssd-mobilenet", _MOBILENET, SharedRatioSsd), _FPNLITE),
)
