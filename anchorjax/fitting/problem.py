"""Turn what a caller passes into the one problem that every fit, check and refinement works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NotRequired, Self, TypedDict, Unpack

import numpy as np

from anchorjax.base.arguments import as_real, as_sizes, as_weights
from anchorjax.base.errors import InputError, require_choice
from anchorjax.base.resize import Resize, Size
from anchorjax.detectors.base import Detector
from anchorjax.fitting.models import Model, choose_detector
from anchorjax.fitting.placement import centres, offsets
from anchorjax.labels import Dataset
from anchorjax.labels.resizing import at_input, label_scale
from anchorjax.search.objective import Goal
from anchorjax.search.sampling import thinned
from anchorjax.search.space import Boxes, Space
from anchorjax.search.summary import jitter

_SPREAD_SHARE = 0.02


class Options(TypedDict):
    """The keywords that every function with a model takes. None means the model's own.

    Attributes:
        size: The input: 640, (640, 384) or "640x384".
        other_sizes: More inputs that the same anchors must serve. The objective is the mean over all.
        resize: How a data set's images reach it: "letterbox", "stretch", "short-side" or "none".
        objective: The match: shape "iou" or side "ratio".
        recall_weight: The weight of the share of boxes whose best match is past the threshold.
        threshold: That threshold: by default 0.5 for IoU, and 0.25 for the ratio. No metric depends on it.
        scale_jitter: The objective sees each box scaled by U(1 - scale_jitter, 1 + scale_jitter).
        weights: How much each box counts in the objective; or "balanced", for each class to count equally.
    """

    size: NotRequired[Size | None]
    other_sizes: NotRequired[Sequence[Size] | None]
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
        other_resizes: The other inputs that the anchors must serve.
        data: The data set that the boxes come from, if any.
        rows: Each box's row in that data set.
        too_small: How many of its boxes were left out.
    """

    detector: Detector
    goal: Goal
    scale_jitter: float
    boxes: Boxes
    other_resizes: tuple[Resize, ...] = ()
    data: Dataset | None = None
    rows: Any = None
    too_small: int = 0

    def __len__(self) -> int:
        return len(self.boxes.w)

    @property
    def has_weight(self) -> bool:
        """Whether any box counts."""
        return len(self) > 0 and (self.boxes.weights is None or self.boxes.weights.any())

    def take(self, index: np.ndarray) -> Self:
        """Return the same problem on some of the boxes."""
        return replace(
            self, boxes=self.boxes.take(index), rows=None if self.data is None else self.rows[index]
        )

    def at_every_input(self) -> list[Boxes]:
        """Return the boxes at the detector's input and at each other one."""
        views, main = [self.boxes], self.detector.resize
        for resize in self.other_resizes:
            if self.data is None:
                unit = np.array([main.size_wh], float)
                factors = resize.image_scale(unit) / main.image_scale(unit)
            else:
                factors = (label_scale(self.data, resize) / label_scale(self.data, main))[self.images]
            views.append(self.boxes.scaled(*factors.T))
        return views

    @cached_property
    def images(self) -> np.ndarray:
        """Each box's image. Without a data set, every box has its own."""
        return np.arange(len(self)) if self.data is None else self.data.image_index[self.rows]

    @cached_property
    def centres_xy(self) -> np.ndarray:
        """The boxes' (2, N) centres, in input pixels."""
        return centres(self.detector.resize, self.data, self.rows, len(self))

    @cached_property
    def trained_boxes(self) -> Boxes:
        """The boxes as the objective sees them: at every input, and at every scale of the augmentation."""
        boxes = Boxes.joined(self.at_every_input()) if self.other_resizes else self.boxes
        if not self.scale_jitter:
            return boxes
        return jitter(self.detector.space().summarize(thinned(boxes))[-1], self.scale_jitter)

    def stages(self, space: Space) -> tuple[Boxes, ...]:
        """Return the cells that a search of the space runs on."""
        boxes = thinned(self.trained_boxes)
        if (sizes := self.detector.spread()) is None:
            return space.summarize(boxes)
        weights = np.ones(len(boxes.w)) if boxes.weights is None else boxes.weights
        share = weights.sum(dtype=float) * _SPREAD_SHARE / (1 - _SPREAD_SHARE) / len(sizes)
        spread = _boxes(sizes, np.full(len(sizes), share), self.detector, None, None)
        return space.summarize(Boxes.joined([boxes._replace(weights=weights), spread]))


def _boxes(
    wh: np.ndarray, weights: np.ndarray | None, detector: Detector, data: Dataset | None, rows: Any
) -> Boxes:
    placed = detector.lattice(detector.resize.size_wh) is not None
    return Boxes(wh[:, 0], wh[:, 1], weights, offsets(detector, data, rows, len(wh)) if placed else ())


def make_problem(source: object, model: Model, **options: Unpack[Options]) -> Problem:
    """Check a caller's arguments, and bring their boxes to the detector's input."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    detector = choose_detector(model, size=options.get("size"), resize=options.get("resize"))
    sizes: Any = () if options.get("other_sizes") is None else options.get("other_sizes")
    sizes = [sizes] if isinstance(sizes, str) or not np.iterable(sizes) else sizes
    others = tuple(detector.resize.overruled(None, size) for size in sizes)
    chosen: dict[str, Any] = vars(detector) | {name: x for name, x in options.items() if x is not None}
    # A detector's threshold belongs to its own match.
    threshold = chosen["threshold"] if chosen["objective"] == detector.objective else options.get("threshold")
    goal = Goal.checked(chosen["objective"], chosen["recall_weight"], threshold)
    scale_jitter = as_real(chosen["scale_jitter"], "scale_jitter", 0, 1)
    if isinstance(source, Dataset):
        source.require_well_formed()
        source.require_inside()
        data, (wh, rows, too_small) = source, at_input(source, detector.resize)
    else:
        data, wh, rows, too_small = None, as_sizes(source, "wh"), None, 0
        detector.require_pixels(wh, "these boxes")
    boxes = _boxes(wh, _weights(options.get("weights"), data, rows, len(wh)), detector, data, rows)
    return Problem(detector, goal, scale_jitter, boxes, others, data, rows, too_small)


def _weights(given: object, data: Dataset | None, rows: Any, count: int) -> np.ndarray | None:
    if isinstance(given, str):
        require_choice("weights, if not an array,", given, ["balanced"])
        if data is None:
            raise InputError("balanced weights need classes: pass a Dataset, or one weight for each box")
        classes = data.class_index[rows]
        given = 1 / np.bincount(classes)[classes]
    elif data is not None and (weights := as_weights(given, len(data))) is not None:
        given = weights[rows]
    return as_weights(given, count)
