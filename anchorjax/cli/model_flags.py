"""The flags that describe the user's detector."""

from dataclasses import dataclass
from typing import Annotated

import typer

from anchorjax.detectors.presets import PRESETS, choose_detector
from anchorjax.detectors.protocol import Detector
from anchorjax.resize import RULES

PANEL = "Model"


@dataclass(frozen=True)
class ModelFlags:
    """Which detector will train on the labels, and at what size."""

    model: Annotated[
        str,
        typer.Option(
            metavar="NAME", help=f"{', '.join(PRESETS)}; or none, for plain clusters.", rich_help_panel=PANEL
        ),
    ] = "yolov5"
    size: Annotated[
        str | None,
        typer.Option(metavar="640|WxH", help="The input size, if not the model's.", rich_help_panel=PANEL),
    ] = None
    resize: Annotated[
        str | None,
        typer.Option(
            metavar="RULE",
            help=f"How images reach the input, if not the model's way: {', '.join(RULES)}.",
            rich_help_panel=PANEL,
        ),
    ] = None

    def detector(self) -> Detector:
        """Return the detector; its `resize` is what the flags ask for."""
        return choose_detector(self.model, size=self.size, resize=self.resize)
