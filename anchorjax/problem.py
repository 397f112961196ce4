"""Turn what a caller passes into the one problem that every fit, check and refinement works on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NotRequired, TypedDict, Unpack

import numpy as np

from anchorjax.checks import as_real, as_sizes, as_weights
from anchorjax.detectors.presets import Model, choose_detector
from anchorjax.detectors.protocol import Detector
from anchorjax.errors import InputError
from anchorjax.labels import Dataset
from anchorjax.resize import Size
from anchorjax.search.objective import Goal
from anchorjax.search.space import Boxes, Space
from anchorjax.search.summary import jitter, pool

_SPREAD_SHARE = 0.02


class Options(TypedDict):
    """The keywords that every function with a model takes. None means the model's own.

    Attributes:
        size: The input: 640, (640, 384) or "640x384".
        resize: How a data set's images reach it: "letterbox", "stretch", "short-side" or "none".
        objective: The match: shape "iou" or side "ratio".
        recall_weight: The weight of the share of boxes whose best match is past the threshold.
        threshold: That threshold: by default 0.5 for IoU, and 0.25 for the ratio.
        scale_jitter: The objective sees each box scaled by U(1 - scale_jitter, 1 + scale_jitter).
        weights: How much each box counts in the objective.
    """

    size: NotRequired[Size | None]
    resize: NotRequired[str | None]
    objective: NotRequired[str | None]
    recall_weight: NotRequired[float | None]
    threshold: NotRequired[float | None]
    scale_jitter: NotRequired[float | None]
    weights: NotRequired[object]


@dataclass(frozen=True)
class Problem:
    """Boxes at a detector's input, and what anchors should achieve on them.

    Attributes:
        detector: The detector.
        goal: What to maximise.
        scale_jitter: The reach of the scale augmentation to allow for.
        boxes: The boxes, in input pixels.
        too_small: How many boxes of a data set were left out.
    """

    detector: Detector
    goal: Goal
    scale_jitter: float
    boxes: Boxes
    too_small: int = 0

    @cached_property
    def trained_boxes(self) -> Boxes:
        """The boxes as the objective sees them: spread over the scales of any augmentation."""
        if not self.scale_jitter:
            return self.boxes
        return jitter(pool(self.boxes, [8192])[0], self.scale_jitter)

    def stages(self, space: Space) -> tuple[Boxes, ...]:
        """Return the cells that a search of the space runs on."""
        stages = space.summarize(self.trained_boxes)
        if (spread := self.detector.spread()) is None:
            return stages
        fine, shares = stages[-1], np.full(len(spread), _SPREAD_SHARE / len(spread))
        both = zip(
            fine._replace(weights=fine.weights * (1 - _SPREAD_SHARE)), (*spread.T, shares), strict=True
        )
        return space.summarize(Boxes(*map(np.concatenate, both)))


def pose(source: object, model: Model, **options: Unpack[Options]) -> Problem:
    """Check a caller's arguments, and bring their boxes to the detector's input."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    detector = choose_detector(model, size=options.get("size"), resize=options.get("resize"))
    chosen: dict[str, Any] = vars(detector) | {name: x for name, x in options.items() if x is not None}
    # A detector's threshold belongs to its own match.
    threshold = chosen["threshold"] if chosen["objective"] == detector.objective else options.get("threshold")
    goal = Goal.checked(chosen["objective"], chosen["recall_weight"], threshold)
    scale_jitter = as_real(chosen["scale_jitter"], "scale_jitter", 0, 1)
    if isinstance(source, Dataset):
        source.require_well_formed()
        weights = as_weights(options.get("weights"), len(source))
        wh, index, too_small = detector.resize.apply(source)
        weights = None if weights is None else as_weights(weights[index], len(index))
    else:
        wh, too_small = as_sizes(source, "wh"), 0
        weights = as_weights(options.get("weights"), len(wh))
        require_pixels(wh, "these boxes", detector)
    return Problem(detector, goal, scale_jitter, Boxes(wh[:, 0], wh[:, 1], weights), too_small)


def require_pixels(wh: np.ndarray, name: str, detector: Detector) -> None:
    """Refuse sizes that are shares of the image where a detector needs pixels."""
    sample = wh[:: len(wh) // 1000 + 1]
    if detector.strides and (sample.max(axis=1) <= 1).mean() >= 0.95:
        raise InputError(
            f"{name} look normalised (their sides are at most 1), but {detector.name} needs input pixels. "
            "Multiply them by the size of the resized image, or ask for plain clusters with --model none "
            "(model=None)"
        )
