"""Measure a data set, and find the boxes that look wrong."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from anchorjax.labels.dataset import Dataset
from anchorjax.resize import SCALES, Resize, is_usable, scale_index

QUANTILES = {"min": 0, "5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95, "max": 1}
_FENCE = 3  # Tukey's "far out": so many interquartile ranges beyond a quartile.
_LEAST_SPREAD = 0.25  # In log size, so that a box is not far out just because the others are all alike.


@dataclass(frozen=True)
class Diagnosis:
    """What `inspect` reports.

    Attributes:
        data: The data set.
        resize: How images reach the input.
        unit: What the sizes are in: `"input pixels"` or, where no image's size is known and the resize
            needs it, `"image pixels"` or `"normalised"`.
        measured: How many boxes the quantiles and shares describe.
        quantiles: `QUANTILES` of the width, the height, and the aspect ratio (width / height).
        shares: The share of boxes in each of `SCALES`; empty if the unit is not pixels.
        classes: The number of boxes of each class that has any, the commonest first.
        image_sizes: The number of images of each (width, height), the commonest first.
        unknown_sizes: The number of images whose size is unknown.
        findings: The rows of the boxes that count but look wrong, by kind.
    """

    data: Dataset
    resize: Resize
    unit: str
    measured: int
    quantiles: dict[str, dict[str, float]]
    shares: dict[str, float]
    classes: dict[str, int]
    image_sizes: dict[tuple[float, float], int]
    unknown_sizes: int
    findings: dict[str, np.ndarray]


def _duplicates(data: Dataset) -> np.ndarray:
    """Return the rows that repeat an earlier box: the same image, class and corners."""
    rows = np.column_stack([data.image_index, data.class_index, data.boxes_xyxy])
    # Sorting whole rows is slow, so only those that share a sum with another are sorted.
    _, group, count = np.unique(
        (rows * np.sqrt([2, 3, 5, 7, 11, 13])).sum(axis=1), return_inverse=True, return_counts=True
    )
    alike = np.flatnonzero(count[group] > 1)
    return np.delete(alike, np.unique(rows[alike], axis=0, return_index=True)[1])


def _outside(data: Dataset) -> np.ndarray:
    """Return the rows that pass an edge of their image by more than rounding does."""
    slack, edge = (1e-3, 1.0) if data.normalised else (0.5, data.image_size_wh[data.image_index])
    beyond = (data.boxes_xyxy[:, :2] < -slack) | (data.boxes_xyxy[:, 2:] > edge + slack)
    return np.flatnonzero(beyond[:, 0] | beyond[:, 1])


def _outliers(sides: np.ndarray) -> np.ndarray:
    """Return the columns of a (3, N) array of width, height and aspect that are far out, farthest first."""
    logs = np.log(sides)
    low, high = np.quantile(logs, [0.25, 0.75], axis=1, keepdims=True)
    distance = (np.maximum(low - logs, logs - high) / np.maximum(high - low, _LEAST_SPREAD)).max(axis=0)
    far = np.flatnonzero(distance > _FENCE)
    return far[np.argsort(-distance[far], kind="stable")]


def diagnose(data: Dataset, resize: Resize) -> Diagnosis:
    """Describe a data set at a network's input, as far as its image sizes are known."""
    wh, unit = data.wh * resize.label_scale(data)[data.image_index], "input pixels"
    rows = np.flatnonzero(~np.isnan(wh[:, 0]))
    too_small = rows[~is_usable(wh[rows])]
    if not len(rows):
        wh, rows, unit = data.wh, np.arange(len(data)), "normalised" if data.normalised else "image pixels"
    width, height = np.maximum(wh[rows].T, 1e-30)
    sides = np.array([width, height, width / height])
    quantiles = np.quantile(sides, list(QUANTILES.values()), axis=1).T.tolist()
    shares = (np.bincount(scale_index(width, height), minlength=len(SCALES)) / len(rows)).tolist()
    classes = Counter[str]()
    for name, count in zip(data.class_names, np.bincount(data.class_index).tolist(), strict=False):
        classes[name] += count
    known = data.image_size_wh[~np.isnan(data.image_size_wh[:, 0])]
    return Diagnosis(
        data=data,
        resize=resize,
        unit=unit,
        measured=len(rows),
        quantiles={
            name: dict(zip(QUANTILES, values, strict=True))
            for name, values in zip(("width", "height", "aspect"), quantiles, strict=True)
        },
        shares={} if unit == "normalised" else dict(zip(SCALES, shares, strict=True)),
        classes=dict((+classes).most_common()),
        image_sizes=dict(Counter(zip(*known.T.tolist(), strict=True)).most_common()),
        unknown_sizes=len(data.image_names) - len(known),
        findings={
            "outliers": rows[_outliers(sides)],
            "duplicates": _duplicates(data),
            "outside_image": _outside(data),
            "too_small": too_small,
        },
    )
