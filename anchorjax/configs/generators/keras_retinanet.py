"""keras-retinanet's config.ini."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Paste, listed
from anchorjax.configs.generators.common import generator_format, training_notes

if TYPE_CHECKING:
    from anchorjax.results import Check


def _paste(result: "Check") -> Paste:
    settings = result.parameters
    bases = [round(sizes[0] / settings["scales"][0]) for sizes in settings["sizes"]]
    entries = {"sizes": bases} | {name: settings[name] for name in ("strides", "ratios", "scales")}
    # Its parser splits at single spaces, and takes only whole sizes.
    lines = ["[anchor_parameters]", *(f"{name} = {listed(values, ' ')}" for name, values in entries.items())]
    notes = ("Pass it as --config to both training and the model's conversion.", *training_notes(result))
    return Paste("Save as config.ini", "\n".join(lines), notes)


FORMAT = generator_format("keras-retinanet", _paste, "fizyr")
