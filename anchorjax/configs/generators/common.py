"""What the generators' formats share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from anchorjax.configs.formats.common import Format, Paste
from anchorjax.detectors.protocol import Detector
from anchorjax.detectors.tiled import Tiled
from anchorjax.errors import InputError

if TYPE_CHECKING:
    from anchorjax.results import Check


def generator_format(name: str, paste: Callable[["Check"], Paste], *aliases: str) -> Format:
    """Return the format of a framework, which refuses the models that it does not have."""

    def require(detector: Detector) -> None:
        if not isinstance(detector, Tiled):
            raise InputError(
                f"{name} takes sizes and ratios, and {detector.name} has (width, height) anchors"
            )
        if name not in detector.frameworks:
            raise InputError(f"{name} has no {detector.name}; these do: {', '.join(detector.frameworks)}")

    return Format(name, paste, require, aliases)


def training_notes(result: "Check", scaling_as: Callable[[list[float]], str] = str) -> tuple[str, ...]:
    """Return what training needs beside the generator; `scaling_as` states a `prior_scaling` as a setting."""
    detector = result.setting.detector
    notes = [f"New anchors need training, with images {detector.resize}; old weights need the old settings."]
    if isinstance(detector, Tiled) and detector.per_cell:
        notes.append("With another number of anchors in a cell, the heads must be built anew.")
    if scaling := result.parameters.get("prior_scaling"):
        notes.append(
            f"These boxes suggest prior_scaling = {scaling} (x, y, w, h), for offsets of unit variance. It "
            f"is optional, and pretrained heads expect their own. To use it: {scaling_as(scaling)}"
        )
    return tuple(notes)


def inverted(scaling: list[float]) -> tuple[float, ...]:
    """Return a `prior_scaling` as the weights that multiply offsets."""
    return tuple(round(1 / value, 2) for value in scaling)
