"""The flags that describe the user's detector."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from anchorjax.base.errors import InputError
from anchorjax.base.resize import RULES
from anchorjax.cli.command import panel
from anchorjax.detectors.base import Detector
from anchorjax.detectors.tiled import Tiled
from anchorjax.fitting.models import choose_detector
from anchorjax.frameworks.registry import FRAMEWORKS, PRESETS, TRAINERS
lazy from anchorjax.configs.read import with_hyp

flag, _tiled = panel("Model"), panel("Your SSD, RetinaNet or Faster R-CNN, if it is not stock")

AnchorsFlag = Annotated[
    str | None,
    flag(
        '"10,13 16,30 …"', "Your current anchors, in place of the model's: input pixels, finest level first."
    ),
]


@dataclass(frozen=True)
class ModelFlags:
    """Which detector will train on the labels, and at what size."""

    model: Annotated[
        str,
        flag(
            "NAME|FILE",
            f"Your config or checkpoint; one of {', '.join(PRESETS)}; or none, for plain clusters.",
        ),
    ] = "yolov5"
    trainer: Annotated[
        str | None,
        flag("NAME", f"The program that will train it, if it is not found: {', '.join(TRAINERS)}."),
    ] = None
    strides: Annotated[str | None, flag("8,16,…", "Its strides, finest first, if they are not found.")] = None
    tile: Annotated[str | None, flag("640|WxH", "Training sees tiles of this size, cut from the images.")] = (
        None
    )
    size: Annotated[
        list[str] | None, flag("640|WxH", "The input size, if not the model's. Repeat it to serve several.")
    ] = None
    resize: Annotated[
        str | None, flag("RULE", f"How images reach the input, if not the model's way: {', '.join(RULES)}.")
    ] = None
    format: Annotated[
        str | None,
        flag(
            "FRAMEWORK",
            f"Whose config to fit and print, if not the model's own: {', '.join(FRAMEWORKS)}.",
        ),
    ] = None
    hyp: Annotated[Path | None, flag("FILE", "YOLOv5's hyperparameter file, for anchor_t and scale.")] = None
    sizes: Annotated[
        str | None,
        _tiled("32,64,…", 'Its sizes in pixels: one a level, or groups such as "32,40; 64,80; …".'),
    ] = None
    scales: Annotated[str | None, _tiled("X,X,…", "Its scales, as its config has them.")] = None
    ratios: Annotated[
        str | None, _tiled("0.5,1,2", "Its ratios, as its config has them; or a group a level.")
    ] = None
    max_size: Annotated[int | None, _tiled("PX", "The cap on a resized image's long side: 1333.")] = None
    hold: Annotated[str | None, _tiled("ratios|scales", "Keep these as they are, and fit the rest.")] = None

    def detector(self) -> Detector:
        """Return the detector; its `resize` is what the flags ask for."""
        settings = {name: getattr(self, name) for name in ("sizes", "scales", "ratios", "max_size", "hold")}
        given = [name.replace("_", "-") for name, value in settings.items() if value is not None]
        detector = choose_detector(
            self.model,
            trainer=self.trainer,
            strides=self.strides,
            size=self.size[0] if self.size else None,
            resize=self.resize,
            framework=self.format,
            flags=given,
        )
        if isinstance(detector, Tiled):
            detector = detector.with_settings(**settings)
        elif given:
            raise InputError(
                f"--{given[0]} is for SSD, RetinaNet and Faster R-CNN; the model is "
                f"{detector.name}. A YOLO's own settings come from its config, as --model FILE"
            )
        if self.hyp is None:
            return detector
        return with_hyp(detector, self.hyp)
