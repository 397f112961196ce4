"""The `SSDParams` of SSD-Tensorflow."""

from anchorjax.frameworks.common.framework import Framework, Paste, Result
from anchorjax.frameworks.common.tiled import adapter, ssd, training_notes
from anchorjax.ssd.parameters import PRESETS


def _paste(result: Result) -> Paste:
    settings = result.parameters
    lines = [
        f"anchor_sizes={list(map(tuple, settings['sizes']))},",
        f"anchor_ratios={settings['ratios']},",
        f"anchor_steps={settings['strides']},",
    ]
    return Paste("Paste into default_params of the net", "\n".join(lines), training_notes(result, _paired))


def _paired(scaling: list[float]) -> str:
    # Its encoder applies the values y first and its decoder x first, so each pair must be equal.
    centre, size = (round((first + second) / 2, 3) for first, second in (scaling[:2], scaling[2:]))
    return f"prior_scaling={[centre, centre, size, size]}, since this framework needs equal pairs"


FRAMEWORK = Framework(
    "ssd-tensorflow",
    _paste,
    adapter("ssd-tensorflow", {"ssd300": {}, "ssd512": {}}),
    aliases=("ssdtf", "balancap"),
    presets=(ssd("ssd300", PRESETS["ssd300"]), ssd("ssd512", PRESETS["ssd512"])),
)
