"""The flags that describe the user's detector."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from anchorjax.cli.command import panel
from anchorjax.detectors.presets import PRESETS, choose_detector
from anchorjax.detectors.protocol import Detector
from anchorjax.resize import RULES

flag = panel("Model")

AnchorsFlag = Annotated[
    str | None,
    flag(
        '"10,13 16,30 …"', "Your present anchors, in place of the model's: input pixels, finest level first."
    ),
]


@dataclass(frozen=True)
class ModelFlags:
    """Which detector will train on the labels, and at what size."""

    model: Annotated[
        str,
        flag("NAME|FILE", f"Your .cfg or .yaml; one of {', '.join(PRESETS)}; or none, for plain clusters."),
    ] = "yolov5"
    size: Annotated[
        list[str] | None, flag("640|WxH", "The input size, if not the model's. Repeat it to serve several.")
    ] = None
    resize: Annotated[
        str | None, flag("RULE", f"How images reach the input, if not the model's way: {', '.join(RULES)}.")
    ] = None
    hyp: Annotated[Path | None, flag("FILE", "YOLOv5's hyperparameter file, for anchor_t and scale.")] = None

    def detector(self) -> Detector:
        """Return the detector; its `resize` is what the flags ask for."""
        detector = choose_detector(self.model, size=self.size[0] if self.size else None, resize=self.resize)
        if self.hyp is None:
            return detector
        from anchorjax.configs.read import with_hyp

        return with_hyp(detector, self.hyp)
