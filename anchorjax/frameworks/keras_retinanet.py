"""keras-retinanet's config.ini."""

from anchorjax.base.text import listed
from anchorjax.frameworks.common.framework import Framework, Paste, Result
from anchorjax.frameworks.common.tiled import adapter, training_notes


def _paste(result: Result) -> Paste:
    settings = result.parameters
    bases = [round(sizes[0] / settings["scales"][0]) for sizes in settings["sizes"]]
    entries = {"sizes": bases} | {name: settings[name] for name in ("strides", "ratios", "scales")}
    # Its parser splits at single spaces, and takes only whole sizes.
    lines = ["[anchor_parameters]", *(f"{name} = {listed(values, ' ')}" for name, values in entries.items())]
    notes = ("Pass it as --config to both training and the model's conversion.", *training_notes(result))
    return Paste("Save as config.ini", "\n".join(lines), notes)


FRAMEWORK = Framework(
    "keras-retinanet", _paste, adapter("keras-retinanet", {"retinanet": {"centred": True}}), ("fizyr",)
)
