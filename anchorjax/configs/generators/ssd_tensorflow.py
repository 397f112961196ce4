"""The `SSDParams` of SSD-Tensorflow."""

from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Paste
from anchorjax.configs.generators.common import generator_format, training_notes

if TYPE_CHECKING:
    from anchorjax.results import Check


def _paste(result: "Check") -> Paste:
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


FORMAT = generator_format("ssd-tensorflow", _paste, "ssdtf", "balancap")
