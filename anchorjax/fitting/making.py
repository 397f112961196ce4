"""Turn what a caller passes into a problem."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NotRequired, TypedDict

import numpy as np

from anchorjax.base.arguments import as_real, as_sizes, as_weights
from anchorjax.base.errors import InputError, require_choice
from anchorjax.base.resize import Size
from anchorjax.base.text import count
from anchorjax.detectors.base import Detector
from anchorjax.fitting.problem import Problem, boxes_of
from anchorjax.fitting.trainers import require_harmless_guess
from anchorjax.labels.dataset import Dataset
from anchorjax.labels.resizing import at_input
from anchorjax.labels.rotated import count_turned
from anchorjax.search.objective import Goal
lazy from anchorjax.labels.loading import load
lazy from anchorjax.labels.slicing import sliced


class Options(TypedDict):
    """The keywords that every function with a model takes. None means the model's own.

    Attributes:
        trainer: The program that will train the model, such as "darknet"; by default, the likeliest.
        strides: The strides of its levels, finest first.
        tile: Training sees tiles of this size, cut from a data set's images.
        size: The input: 640, (640, 384) or "640x384".
        other_sizes: More inputs that the same anchors must serve. The objective is the mean over all.
        resize: How a data set's images reach it: "letterbox", "stretch", "short-side" or "none".
        from_scratch: Seek the closest match, which suits a network that is not pretrained.
        objective: The match: shape "iou" or side "ratio". Giving it implies `from_scratch`.
        recall_weight: The weight of the share of boxes whose best match is past the threshold.
        threshold: That threshold: by default 0.5 for IoU, and 0.25 for the ratio. No metric depends on it.
        scale_jitter: The objective sees each box scaled by U(1 - scale_jitter, 1 + scale_jitter).
        weights: How much each box counts in the objective and the metrics; or "balanced", for equal classes.
    """

    trainer: NotRequired[str | None]
    strides: NotRequired[Sequence[int] | str | None]
    tile: NotRequired[Size | None]
    size: NotRequired[Size | None]
    other_sizes: NotRequired[Sequence[Size] | None]
    resize: NotRequired[str | None]
    from_scratch: NotRequired[bool | None]
    objective: NotRequired[str | None]
    recall_weight: NotRequired[float | None]
    threshold: NotRequired[float | None]
    scale_jitter: NotRequired[float | None]
    weights: NotRequired[object]


def make_problem(source: object, detector: Detector, options: Options | None = None) -> Problem:
    """Check a caller's arguments, and bring their boxes to the input of a detector from `detector_for`."""
    options = options or {}
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if hasattr(type(source), "columns") or np.ma.isMaskedArray(source):
        source = _unpacked(source)
    if isinstance(source, Dataset):
        source.require_well_formed()
        source.require_inside()
        if (tile := options.get("tile")) is not None:
            if not isinstance(options.get("weights"), str | None):
                raise InputError("with tiles, weights can only be balanced: the tiles hold other boxes")
            source = sliced(source, tile)
        if shown := [each for each in detector.other_trainers if each.label_format == source.format]:
            detector = detector.with_trainer(shown[0])
    elif options.get("tile") is not None:
        raise InputError("tiles need a Dataset, which knows where the boxes are")
    problem = _problem(source, detector, options)
    if problem.data is not None:
        others = (detector.with_trainer(each) for each in detector.other_trainers if not each.label_format)
        require_harmless_guess(problem, list(others), lambda other: _problem(source, other, options))
    return problem


def _unpacked(table: Any) -> Dataset | np.ndarray:
    """Return a data frame's or a masked array's boxes. Bare sizes are used as they are, like an array's."""
    data = load(table)
    return data if data.has_positions or not np.isnan(data.image_size_wh).all() else data.wh


def _problem(source: object, detector: Detector, options: Options) -> Problem:
    sizes: Any = () if options.get("other_sizes") is None else options.get("other_sizes")
    sizes = [sizes] if isinstance(sizes, str) or not np.iterable(sizes) else sizes
    others = tuple(detector.with_input(None, size).resize for size in sizes)
    chosen: dict[str, Any] = vars(detector) | {name: x for name, x in options.items() if x is not None}
    # A detector's threshold belongs to its own match.
    threshold = chosen["threshold"] if chosen["objective"] == detector.objective else options.get("threshold")
    goal = Goal.checked(chosen["objective"], chosen["recall_weight"], threshold)
    trainer = detector.trainer
    centre = sum(trainer.scales) / 2 if options.get("scale_jitter") is None else 1
    scale_jitter = as_real(chosen["scale_jitter"], "scale_jitter", 0, centre)
    if isinstance(source, Dataset):
        data, (wh, rows, too_small) = source, at_input(source, detector.resize, long_edges=trainer.long_edges)
        if not trainer.long_edges and (turned := count_turned(data)):
            note = (
                f"{count(turned, 'rotated box was', 'rotated boxes were')} taken as the upright "
                "rectangle around each. For a detector that predicts angles, use the trainer yolov5-obb."
            )
            detector = replace(detector, notes=tuple(dict.fromkeys((*detector.notes, note))))
    else:
        data, wh, rows, too_small = None, as_sizes(source, "wh"), None, 0
        detector.require_pixels(wh, "these boxes")
        wh = np.sort(wh)[:, ::-1] if trainer.long_edges else wh
    boxes = boxes_of(wh, _weights(options.get("weights"), data, rows, len(wh)), detector, data, rows)
    closest = options.get("from_scratch")
    closest = detector.from_scratch or options.get("objective") is not None if closest is None else closest
    problem = Problem(detector, goal, scale_jitter, centre, boxes, others, data, rows, too_small)
    return problem.seeking(closest=bool(closest))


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
