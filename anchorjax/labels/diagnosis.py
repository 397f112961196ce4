"""Measure a data set, and find the boxes that look wrong."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce

import numpy as np

from anchorjax.base.resize import SCALES, Resize, is_usable, scale_index
from anchorjax.labels.dataset import Dataset
from anchorjax.labels.resizing import label_scale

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
        image_sizes: (S, 3) each width and height with its number of images, the commonest first.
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
    image_sizes: np.ndarray
    unknown_sizes: int
    findings: dict[str, np.ndarray]


def _duplicates(data: Dataset) -> np.ndarray:
    """Return the rows that repeat an earlier box: the same image, class and corners."""
    columns = data.image_index, data.class_index, *data.boxes_xyxy.T
    # Sorting whole rows is slow, so only those that share a sum with another are sorted.
    sums = reduce(np.add, map(np.multiply, columns, np.sqrt([2, 3, 5, 7, 11, 13]), strict=True))
    rising = np.sort(sums)
    alike = np.flatnonzero(np.isin(sums, rising[1:][rising[1:] == rising[:-1]]))
    rows = np.column_stack([column[alike] for column in columns])
    return np.delete(alike, np.unique(rows, axis=0, return_index=True)[1])


def _outside(data: Dataset) -> np.ndarray:
    """Return the rows that pass an edge of their image by more than rounding does."""
    left, top, right, bottom = data.boxes_xyxy.T
    slack = 1e-3 if data.normalised else 0.5
    width, height = (1.0, 1.0) if data.normalised else data.image_size_wh.T.take(data.image_index, axis=1)
    return np.flatnonzero(
        (left < -slack) | (top < -slack) | (right > width + slack) | (bottom > height + slack)
    )


def _outliers(sides: np.ndarray, quartiles: np.ndarray) -> np.ndarray:
    """Return the columns of (3, N) widths, heights and aspects that are far from the (2, 3, 1) quartiles."""
    low, high = np.log(quartiles)
    spread = np.maximum(high - low, _LEAST_SPREAD)
    least, most = np.exp([low - _FENCE * spread, high + _FENCE * spread])
    far = np.flatnonzero(((sides < least) | (sides > most)).any(axis=0))
    logs = np.log(sides[:, far])
    return far[np.argsort(-(np.maximum(low - logs, logs - high) / spread).max(axis=0), kind="stable")]


def diagnose(data: Dataset, resize: Resize) -> Diagnosis:
    """Describe a data set at a network's input, as far as its image sizes are known."""
    wh, unit = data.wh * label_scale(data, resize).take(data.image_index, axis=0), "input pixels"
    is_known = ~np.isnan(wh[:, 0])
    rows, too_small = np.flatnonzero(is_known), np.flatnonzero(is_known & ~is_usable(wh))
    if not len(rows):
        wh, rows, unit = data.wh, np.arange(len(data)), "normalised" if data.normalised else "image pixels"
    width, height = (np.maximum(side.take(rows), 1e-30) for side in wh.T)
    sides = np.array([width, height, width / height])
    quantiles = dict(zip(QUANTILES, np.quantile(sides, list(QUANTILES.values()), axis=1), strict=True))
    shares = (np.bincount(scale_index(width, height), minlength=len(SCALES)) / len(rows)).tolist()
    classes = Counter[str]()
    for name, count in zip(data.class_names, np.bincount(data.class_index).tolist(), strict=False):
        classes[name] += count
    known = data.image_size_wh[~np.isnan(data.image_size_wh[:, 0])]
    sizes, first, images = np.unique(known @ [1, 1j], return_index=True, return_counts=True)
    order = np.lexsort((first, -images))
    return Diagnosis(
        data=data,
        resize=resize,
        unit=unit,
        measured=len(rows),
        quantiles={
            name: {share: float(values[index]) for share, values in quantiles.items()}
            for index, name in enumerate(("width", "height", "aspect"))
        },
        shares={} if unit == "normalised" else dict(zip(SCALES, shares, strict=True)),
        classes=dict((+classes).most_common()),
        image_sizes=np.column_stack([sizes.real, sizes.imag, images])[order],
        unknown_sizes=len(data.image_names) - len(known),
        findings={
            "outliers": rows[_outliers(sides, np.array([quantiles["25%"], quantiles["75%"]])[..., None])],
            "duplicates": _duplicates(data),
            "outside_image": _outside(data),
            "too_small": too_small,
        },
    )
