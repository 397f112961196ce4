"""Choose images for a fit not to see, keeping together those that are not independent."""

import re
from typing import NamedTuple

import numpy as np

from anchorjax.errors import InputError
from anchorjax.labels import Dataset
from anchorjax.labels.reading import encode
from anchorjax.problem import Options, Problem, pose

LEAST_BOXES, LEAST_GROUPS, MOST_GROUPS = 50, 4, 40
_ALIKE = 0.15  # From frame to frame, boxes change by less than this in log w and log h together.
_LONG_VIDEO = 0.25  # Of the boxes. A video with more cannot be held out whole.

# The ends of a copy's name: Roboflow's `NAME_jpg.rf.HASH`, and the usual marks of augmentation.
_COPY = re.compile(
    r"_(?:jpe?g|png|bmp)\.rf\..*|\.rf\..*|[-_ ](?:(?:aug|augmented|copy|flip|flipped)[-_ ]?\d*[-_ ]?)+$",
    re.IGNORECASE,
)


class HeldOut(NamedTuple):
    """Ways to test a fit on boxes that it did not see.

    Attributes:
        splits: Pairs of a problem to fit and one to test on; none if the boxes are too few.
        groups: The independent group of each box that is tested on, split after split.
        name: What to call those boxes.
    """

    splits: list[tuple[Problem, Problem]]
    groups: np.ndarray
    name: str


def hold_out(problem: Problem, options: Options) -> HeldOut:
    """Split a problem that was posed with `options`: by its validation split, or else into halves."""
    try:
        unseen, name = _validation(problem, options), "held-out images"
    except InputError as error:
        unseen, name = None, f"held-out images (the validation split is of no use: {error})"
    if unseen and _is_enough(groups := independent_groups(unseen)):
        return HeldOut([(problem, unseen)], groups, "the validation split")
    groups = independent_groups(problem)
    halves = [np.flatnonzero(groups % 2 == half) for half in (0, 1)]
    even, odd = map(problem.take, halves)
    usable = _is_enough(groups) and even.has_weight and odd.has_weight
    return HeldOut([(odd, even), (even, odd)] if usable else [], groups[np.concatenate(halves)], name)


def _is_enough(groups: np.ndarray) -> bool:
    return len(groups) >= LEAST_BOXES and groups.max() + 1 >= LEAST_GROUPS


def _validation(problem: Problem, options: Options) -> Problem | None:
    """Return the same problem on the validation split, if it has new images and the weights reach it."""
    weights = options.get("weights")
    if problem.data is None or not (weights is None or isinstance(weights, str)):
        return None
    if (data := problem.data.validation()) is None or not len(data := _unseen(data, problem.data)):
        return None
    return pose(data, problem.detector, **options)


def _unseen(data: Dataset, train: Dataset) -> Dataset:
    """Return a split without its copies of training images: Roboflow's, or those alike in name and boxes."""

    def marks(split: Dataset) -> list[tuple[str, float]]:
        widths = np.bincount(split.image_index, split.wh[:, 0], len(split.image_names)).round(4).tolist()
        names = (name.replace("\\", "/").rpartition("/")[2] for name in split.image_names)
        return [
            (_original(name), 0 if ".rf." in name else total)
            for name, total in zip(names, widths, strict=True)
        ]

    seen = set(marks(train))
    return data.take(np.array([mark not in seen for mark in marks(data)])[data.image_index])


def independent_groups(problem: Problem) -> np.ndarray:
    """Return a group, from 0 up, for each box.

    Copies of one image stay together, and so does each short numbered series and each video. Neighbours in
    the order of names are then joined, to leave at most `MOST_GROUPS` with about equally many boxes; that
    also covers series that are named in other ways.
    """
    data = problem.data
    if data is None or not data.has_images:
        units = np.arange(len(problem))
    else:
        images = np.flatnonzero(np.bincount(problem.images))
        keys = [_series_and_number(data.image_names[image]) for image in images.tolist()]
        originals = {key: index for index, key in enumerate(sorted(set(keys)))}
        original_of_image = np.zeros(len(data.image_names), np.intp)
        original_of_image[images] = [originals[key] for key in keys]
        original_of_box = original_of_image[problem.images]
        series = encode(name for name, _ in originals)[0]
        first_box = np.full(len(originals), len(problem))
        np.minimum.at(first_box, original_of_box, np.arange(len(problem)))
        looks = _looks(data, problem.rows, original_of_box, first_box)
        units = _join_series(series, looks, np.bincount(series[original_of_box]))[original_of_box]
    boxes = np.bincount(units)
    return np.unique((boxes.cumsum() - boxes) * MOST_GROUPS // len(units), return_inverse=True)[1][units]


def _original(name: str) -> str:
    stem, _, extension = name.rpartition(".")
    return _COPY.sub("", stem if stem and extension.isalpha() else name)


def _series_and_number(name: str) -> tuple[str, int]:
    original = _original(name)
    series = original.rstrip("0123456789")
    return series, int(original[len(series) :][-18:] or -1)


def _looks(data: Dataset, rows: np.ndarray, images: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Return (images, 3, 2): each one's mean log size, and the log size and the place of its first box."""
    means = [np.bincount(images, np.log(side.take(rows))) / np.bincount(images) for side in data.wh.T]
    sizes, places = data.wh[rows[first]], data.boxes_xyxy[rows[first], :2]
    return np.stack([np.transpose(means), np.log(sizes), places / (np.ptp(places) + sizes.max())], axis=1)


def _join_series(series: np.ndarray, looks: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return a unit for each image, from its series (rising), its looks, and the boxes in each series."""
    lengths = np.bincount(series)
    first, length = (lengths.cumsum() - lengths)[series], lengths[series]
    position = np.arange(len(series)) - first

    def mostly_alike(lag: np.ndarray | int) -> np.ndarray:
        changes = np.abs(looks - looks[first + (position + lag) % length]).sum(axis=2)
        return np.bincount(series, (changes < _ALIKE).all(axis=1)) > lengths / 2

    # In a still scene even far frames are alike, so no stretch of it is news.
    video = mostly_alike(1) & (mostly_alike(length // 2) | (boxes <= _LONG_VIDEO * boxes.sum()))
    whole = video | (lengths <= len(series) / 10)
    return np.cumsum((position == 0) | ~whole[series]) - 1
