"""Score detections with pycocotools."""

import contextlib
import io
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

MOST_DETECTIONS = 100
ELONGATED = 3.0  # The longer side is at least this many times the shorter.
TITLES = {
    "ap": "AP",
    "ap50": "AP50",
    "small_recall": "Small recall",
    "elongated_false": "False elongated",
    "crowded_ap75": "Crowded AP75",
}
_ALL, _SMALL = [0, 1e10], [0, 32**2]
_IOU_50, _IOU_75 = 0, 5  # Places among COCO's ten thresholds.


class Found(NamedTuple):
    """(I, M, 4) corners, (I, M) scores and (I, M) labels, which are -1 in the padding."""

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    @classmethod
    def truth(cls, boxes: np.ndarray, labels: np.ndarray, mask: np.ndarray) -> Found:
        """Return padded labels in this form."""
        return cls(boxes, np.ones(mask.shape), np.where(mask, labels, -1))


def average_precision(truth: Found, found: Found) -> float:
    """Return COCO's AP in percent."""
    return _percent(_evaluate(truth, found, [_ALL]).eval["precision"])


def all_scores(truth: Found, found: Found) -> dict[str, float | None]:
    """Return these, in percent, or None where the images have no such object.

    - `ap`, `ap50`: COCO's.
    - `small_recall`: COCO's average recall of objects under 32 × 32 px.
    - `elongated_false`: false elongated detections (IoU under 0.5) for 100 elongated objects. As many of the
      best detections count as there are objects, so that a timid detector gains nothing.
    - `crowded_ap75`: AP at an IoU of 0.75 on the quarter of the images that have the most objects.
    """
    whole = _evaluate(truth, found, [_ALL, _SMALL])
    busiest = np.argsort(-(truth.labels >= 0).sum(axis=1), kind="stable")[: -(-len(truth.labels) // 4)]
    crowded = _evaluate(*(Found(*(column[busiest] for column in side)) for side in (truth, found)), [_ALL])
    precision = whole.eval["precision"][..., 0, :]
    return {
        "ap": _percent(precision),
        "ap50": _percent(precision[_IOU_50]),
        "small_recall": _percent(whole.eval["recall"][..., 1, :]),
        "elongated_false": _elongated_false(whole),
        "crowded_ap75": _percent(crowded.eval["precision"][_IOU_75]),
    }


def mean_and_spread(runs: Sequence[dict[str, Any]], column: str) -> str:
    """Return a score's mean and standard deviation as text, or nothing where the set has no such objects."""
    values = [run["scores"][column] for run in runs]
    if None in values:
        return ""
    return f"{statistics.mean(values):.1f}" + (f" ± {statistics.stdev(values):.1f}" if values[1:] else "")


def _percent(values: np.ndarray) -> float | None:
    return 100 * float(values[values >= 0].mean()) if (values >= 0).any() else None


def _as_coco(side: Found, classes: int) -> COCO:
    images, slots = np.nonzero(side.labels >= 0)
    boxes = side.boxes[images, slots].astype(float)
    boxes[:, 2:] -= boxes[:, :2]
    columns = (
        images,
        side.labels[images, slots],
        boxes,
        boxes[:, 2] * boxes[:, 3],
        side.scores[images, slots],
    )
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(side.labels))],
        "categories": [{"id": label} for label in range(classes)],
        "annotations": [
            dict(
                zip(("image_id", "category_id", "bbox", "area", "score"), row, strict=True), id=id_, iscrowd=0
            )
            for id_, row in enumerate(zip(*(column.tolist() for column in columns), strict=True), 1)
        ],
    }
    coco.createIndex()
    return coco


def _evaluate(truth: Found, found: Found, areas: list[list[float]]) -> COCOeval:
    classes = int(max(truth.labels.max(), found.labels.max())) + 1
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_as_coco(truth, classes), _as_coco(found, classes), "bbox")
        evaluation.params.areaRng, evaluation.params.maxDets = areas, [MOST_DETECTIONS]
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation


def _elongated_false(evaluation: COCOeval) -> float | None:
    def is_elongated(annotation: dict) -> bool:
        return max(annotation["bbox"][2:]) >= ELONGATED * min(annotation["bbox"][2:])

    objects = evaluation.cocoGt.anns.values()
    if not (elongated := sum(map(is_elongated, objects))):
        return None
    true = {
        detection
        for image in evaluation.evalImgs
        if image and image["aRng"] == _ALL
        for detection, match in zip(image["dtIds"], image["dtMatches"][_IOU_50], strict=True)
        if match
    }
    best = sorted(evaluation.cocoDt.anns.values(), key=lambda detection: -detection["score"])[: len(objects)]
    return 100 * sum(is_elongated(one) and one["id"] not in true for one in best) / elongated
