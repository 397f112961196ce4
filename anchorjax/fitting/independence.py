"""Tell which images are not independent of each other: copies, series and the frames of a video."""

import re
from collections.abc import Iterable

import numpy as np

from anchorjax.fitting.problem import Problem
from anchorjax.labels import Dataset

MOST_GROUPS = 40
_ALIKE = 0.15  # From frame to frame, boxes change by less than this in log w and log h together.
_LONG_VIDEO = 0.25  # Of the boxes. A video with more cannot be held out whole.

# The ends of a copy's name: Roboflow's `NAME_jpg.rf.HASH`, and the usual marks of augmentation.
_COPY = re.compile(
    r"_(?:jpe?g|png|bmp)\.rf\..*|\.rf\..*|[-_ ](?:(?:aug|augmented|copy|flip|flipped)[-_ ]?+\d*+[-_ ]?+)+$",
    re.IGNORECASE,
)


def independent_groups(problem: Problem, index: np.ndarray) -> np.ndarray:
    """Return a group, from 0 up, for each of the boxes at `index`.

    Copies of one image stay together, and so does each short numbered series and each video. Neighbours in
    the order of names are then joined, to leave at most `MOST_GROUPS` with about equally many boxes; that
    also covers series that are named in other ways.
    """
    earlier = index  # How many boxes come before each one's unit.
    if problem.data is not None and problem.data.has_images:
        units = _units(problem.data, problem.rows, problem.images)
        boxes = np.bincount(units)
        earlier = (boxes.cumsum() - boxes)[units[index]]
    groups = earlier * MOST_GROUPS // len(problem)
    return np.cumsum(np.bincount(groups) > 0)[groups] - 1


def originals_of(names: Iterable[str]) -> list[str]:
    """Return images' names without their extensions, and without what marks a copy."""
    stems = [
        stem if stem and extension.isalpha() else stem + dot + extension
        for stem, dot, extension in (name.rpartition(".") for name in names)
    ]
    return [_COPY.sub("", stem) for stem in stems]


def _units(data: Dataset, rows: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Return, for the boxes in `rows` and on `images`, a number that those which belong together share."""
    used = np.flatnonzero(np.bincount(images))
    original_of_image = np.zeros(len(data.image_names), np.intp)
    original_of_image[used], series = _in_order(
        originals_of(map(data.image_names.__getitem__, used.tolist()))
    )
    originals = original_of_image[images]
    looks = _looks(data, rows, originals)
    return _join_series(series, looks, np.bincount(series, np.bincount(originals)))[originals]


def _in_order(names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return each name's place among the distinct ones, by series and number, and each place's series."""
    stems = [name.rstrip("0123456789") for name in names]
    numbers = np.array([int(name[len(stem) :][-18:] or -1) for name, stem in zip(names, stems, strict=True)])
    ranks = {stem: rank for rank, stem in enumerate(sorted(set(stems)))}
    series = np.fromiter(map(ranks.__getitem__, stems), np.intp, len(stems))
    order = np.lexsort((numbers, series))
    is_new = (np.diff(series[order], prepend=-1) != 0) | (np.diff(numbers[order], prepend=0) != 0)
    places = np.empty_like(order)
    places[order] = np.cumsum(is_new) - 1
    return places, series[order][is_new]


def _looks(data: Dataset, rows: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Return (3, 2, images): each one's mean log size, and the log size and the place of its first box."""
    counts = np.bincount(images)
    first = np.full(len(counts), len(data))
    np.minimum.at(first, images, rows)
    means = [np.bincount(images, np.log(side.take(rows))) / counts for side in data.wh.T]
    sizes, places = data.wh[first].T, data.boxes_xyxy[first, :2].T
    return np.array([means, np.log(sizes), places / (np.ptp(places) + sizes.max())], np.float32)


def _join_series(series: np.ndarray, looks: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return a unit for each image, from its series (rising), its looks, and the boxes in each series."""
    lengths = np.bincount(series)
    first, length = (lengths.cumsum() - lengths)[series], lengths[series]
    position = np.arange(len(series)) - first

    def mostly_alike(lag: np.ndarray | int) -> np.ndarray:
        changes = np.abs(looks - looks.take(first + (position + lag) % length, axis=2)).sum(axis=1)
        return np.bincount(series, (changes < _ALIKE).all(axis=0)) > lengths / 2

    # In a still scene even far frames are alike, so no stretch of it is news.
    video = mostly_alike(1) & (mostly_alike(length // 2) | (boxes <= _LONG_VIDEO * boxes.sum()))
    whole = video | (lengths <= len(series) / 10)
    return np.cumsum((position == 0) | ~whole[series]) - 1
