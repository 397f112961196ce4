"""Choose images for a fit not to see, keeping together those that are not independent."""

import re
from typing import NamedTuple

import numpy as np

from anchorjax.errors import InputError
from anchorjax.problem import Options, Problem, pose

LEAST_BOXES, LEAST_GROUPS, MOST_GROUPS = 50, 4, 40
_ALIKE = 0.3  # Frames of a video differ by less than this share of what strangers differ by.
_STRETCH = 500  # Frames this far apart show other objects.
_FEW_VIDEOS = 5

# Roboflow's `NAME_jpg.rf.HASH.jpg`, the usual marks of augmented copies, and the extension.
_COPY = re.compile(
    r"(?:_(?:jpe?g|png|bmp))?\.rf\.\w+(?:\.\w+)?$"
    r"|(?:[-_ ](?:aug|augmented|copy|flip|flipped)[-_ ]?\d*)*(?:\.\w+)?$",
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
    if (unseen := _validation(problem, options)) and _is_enough(groups := independent_groups(unseen)):
        return HeldOut([(problem, unseen)], groups, "the validation split")
    groups = independent_groups(problem)
    halves = [np.flatnonzero(groups % 2 == half) for half in (0, 1)]
    even, odd = map(problem.take, halves)
    usable = _is_enough(groups) and even.has_weight and odd.has_weight
    return HeldOut(
        [(odd, even), (even, odd)] if usable else [], groups[np.concatenate(halves)], "held-out images"
    )


def _is_enough(groups: np.ndarray) -> bool:
    return len(groups) >= LEAST_BOXES and groups.max() + 1 >= LEAST_GROUPS


def _validation(problem: Problem, options: Options) -> Problem | None:
    """Return the same problem on the validation split, if it is usable and the weights reach it."""
    weights = options.get("weights")
    if problem.data is None or not (weights is None or isinstance(weights, str)):
        return None
    try:
        data = problem.data.validation()
        return None if data is None else pose(data, problem.detector, **options)
    except InputError:
        return None


def independent_groups(problem: Problem) -> np.ndarray:
    """Return a group, from 0 up, for each box.

    Copies of one image stay together, and so does each short numbered series and each video. Neighbours in
    the order of names are then joined, to leave at most `MOST_GROUPS`; that also covers series that are named
    in other ways.
    """
    data = problem.data
    if data is None or not data.has_images:
        units = np.arange(len(problem))
    else:
        images, image_of_box = np.unique(problem.images, return_inverse=True)
        keys = [_series_and_number(data.image_names[image]) for image in images.tolist()]
        originals = {key: index for index, key in enumerate(sorted(set(keys)))}
        original_of_box = np.array([originals[key] for key in keys])[image_of_box]
        series = np.unique([name for name, _ in originals], return_inverse=True)[1]
        units = _join_series(series, _mean_sizes(problem, original_of_box))[original_of_box]
    count = int(units.max()) + 1
    return units * min(count, MOST_GROUPS) // count


def _series_and_number(name: str) -> tuple[str, int]:
    original = name[: next(_COPY.finditer(name)).start()]
    series = original.rstrip("0123456789")
    return series, int(original[len(series) :][-18:] or -1)


def _mean_sizes(problem: Problem, images: np.ndarray) -> np.ndarray:
    sums = [np.bincount(images, np.log(side)) for side in (problem.boxes.w, problem.boxes.h)]
    return np.stack(sums, axis=1) / np.bincount(images)[:, None]


def _join_series(series: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return a unit for each image, given its series (rising) and the mean size of its boxes."""
    lengths, first = np.bincount(series), np.flatnonzero(np.diff(series, prepend=-1))
    steps = np.abs(np.diff(sizes, axis=0)).sum(axis=1)
    strangers = np.median(np.abs(sizes - np.random.default_rng(0).permutation(sizes)).sum(axis=1))
    alike = (steps < _ALIKE * strangers) & (np.diff(series) == 0)
    video = np.bincount(series[1:], alike, len(lengths)) > lengths / 2
    whole = video | (lengths <= len(series) / 10)
    position = np.arange(len(series)) - first[series]
    begins = (position == 0) | ~whole[series]
    if begins.sum() < _FEW_VIDEOS:
        begins |= position % _STRETCH == 0
    return np.cumsum(begins) - 1
