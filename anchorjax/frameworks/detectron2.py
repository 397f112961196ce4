"""Detectron2's `MODEL.ANCHOR_GENERATOR`."""

from anchorjax.frameworks.common.framework import Framework, Paste, Result
from anchorjax.frameworks.common.tiled import adapter, training_notes


def _paste(result: Result) -> Paste:
    settings = result.parameters
    lines = [
        "MODEL:",
        "  ANCHOR_GENERATOR:",
        f"    SIZES: {settings['sizes']}",
        f"    ASPECT_RATIOS: [{settings['ratios']}]",
    ]
    return Paste("Merge into the YAML config", "\n".join(lines), training_notes(result))


FRAMEWORK = Framework(
    "detectron2", _paste, adapter("detectron2", {"retinanet": {}, "faster-rcnn": {}}), ("d2", "detectron")
)
