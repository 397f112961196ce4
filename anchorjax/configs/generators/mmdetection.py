"""MMDetection's `AnchorGenerator` and `SSDAnchorGenerator`."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Paste
from anchorjax.configs.generators.common import generator_format, training_notes
from anchorjax.detectors.ssd import Ssd

if TYPE_CHECKING:
    from anchorjax.results import Check


def _paste(result: "Check") -> Paste:
    detector, settings = result.setting.detector, result.parameters
    if isinstance(detector, Ssd):
        least, greatest = ([row[end] for row in settings["sizes"]] for end in (0, -1))
        entries = {
            "type": "SSDAnchorGenerator",
            "scale_major": False,
            "min_sizes": least,
            "max_sizes": greatest,
        }
    else:
        # It refuses `scales` beside the octave settings, which a config may inherit.
        entries = {"type": "AnchorGenerator", "octave_base_scale": None, "scales_per_octave": None}
        entries["scales"] = settings["scales"]
    entries |= {"ratios": settings["ratios"], "strides": settings["strides"]}
    text = (
        "anchor_generator=dict(\n"
        + ",\n".join(f"    {name}={value!r}" for name, value in entries.items())
        + ")"
    )
    head = "rpn_head" if detector.name == "faster-rcnn" else "bbox_head"
    notes = training_notes(result, lambda scaling: f"target_stds={scaling} in the bbox_coder")
    return Paste(f"Paste into model.{head} of the config", text, notes)


FORMAT = generator_format("mmdetection", _paste, "mmdet", "openmmlab")
