"""Detectron2's `MODEL.ANCHOR_GENERATOR`."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Paste
from anchorjax.configs.generators.common import generator_format, training_notes

if TYPE_CHECKING:
    from anchorjax.results import Check


def _paste(result: "Check") -> Paste:
    settings = result.parameters
    lines = [
        "MODEL:",
        "  ANCHOR_GENERATOR:",
        f"    SIZES: {settings['sizes']}",
        f"    ASPECT_RATIOS: [{settings['ratios']}]",
    ]
    return Paste("Merge into the YAML config", "\n".join(lines), training_notes(result))


FORMAT = generator_format("detectron2", _paste, "d2", "detectron")
