"""The flags that say what to search for, and among which anchors."""

from dataclasses import dataclass
from typing import Annotated

from anchorjax.base.errors import InputError
from anchorjax.cli.command import general, panel
from anchorjax.cli.model_flags import ModelFlags
from anchorjax.detectors.base import Detector
from anchorjax.detectors.numbers import parse_anchors
from anchorjax.detectors.yolo import Yolo
lazy from anchorjax.fitting.making import Options

_goal, _anchors = panel("Objective"), panel("Anchors")

DeviceFlag = Annotated[
    str | None, general("cpu|gpu|tpu", "Where to compute, such as gpu:1, if not where JAX would.")
]
PerLevelFlag = Annotated[str | None, _anchors("4,3,2", "How many anchors on each level, finest first.")]
SeedFlag = Annotated[int, general("N", "The same labels and seed give the same result.")]


@dataclass(frozen=True)
class GoalFlags:
    """What good anchors achieve. Each defaults to the model's own."""

    from_scratch: Annotated[
        bool, _goal(None, "Fit the closest match, for a network that is not pretrained.")
    ] = False
    objective: Annotated[str | None, _goal("iou|ratio", "Fit the closest match of this kind.")] = None
    recall_weight: Annotated[
        float | None, _goal("X", "The weight of recall in the objective: 0.1 for a YOLO, else 0.5.")
    ] = None
    scale_jitter: Annotated[
        float | None, _goal("X", "Training scales boxes by 1 ± X, if not as your trainer does.")
    ] = None
    balance_classes: Annotated[bool, _goal(None, "Let each class count equally, however rare.")] = False

    def options(self, model: ModelFlags) -> Options:
        """Return the flags as the library's keywords."""
        return {
            "from_scratch": self.from_scratch or None,
            "objective": self.objective,
            "recall_weight": self.recall_weight,
            "scale_jitter": self.scale_jitter,
            "weights": "balanced" if self.balance_classes else None,
            "tile": model.tile,
            "other_sizes": (model.size or [])[1:],
        }


@dataclass(frozen=True)
class AnchorFlags:
    """Which anchors a fit may choose."""

    k: Annotated[int | None, _anchors("N", "How many anchors, if not the model's number.", "-k")] = None
    per_level: PerLevelFlag = None
    pin: Annotated[str | None, _anchors('"W,H …"', "Anchors that the fit must keep, in input pixels.")] = None
    group_by: Annotated[
        str | None, _anchors("level|quantile|image-size", "Fit each group of boxes on its own.")
    ] = None

    def applied(self, detector: Detector, anchors: str | None) -> Detector:
        """Return the detector with the user's current anchors, and with these counts and pins."""
        counted = per_level_applied(detector, self.per_level)
        if anchors is not None:
            # Anchors that the levels cannot share equally must be those that --per-level describes.
            uneven = len(parse_anchors(anchors)) % max(len(detector.strides), 1)
            counted = per_level_applied(
                (counted if uneven else detector).with_anchors(anchors), self.per_level
            )
        detector = counted if self.k is None else counted.with_count(self.k)
        if self.per_level is not None and detector != counted:
            raise InputError(f"--per-level {self.per_level} does not add up to -k {self.k}; give one of them")
        return detector if self.pin is None else as_yolo(detector, "--pin").with_pinned(self.pin)


def per_level_applied(detector: Detector, text: str | None) -> Detector:
    """Return the detector with the counts of `--per-level`, if there are any."""
    if text is None:
        return detector
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 9 for word in words):
        raise InputError(f"--per-level must be whole numbers, such as 4,3,2; got {text!r}")
    return as_yolo(detector, "--per-level").with_counts(list(map(int, words)))


def as_yolo(detector: Detector, flag: str) -> Yolo:
    """Return the detector, if it is one that `flag` applies to."""
    if not isinstance(detector, Yolo):
        raise InputError(f"{flag} is for YOLO models and plain clusters; the model is {detector.name}")
    return detector
