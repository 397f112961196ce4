"""The one check of sense for all formats: would the numbers fit their images better if read another way?

A format says what its four numbers mean, but files are often written by scripts that follow another rule.
So a sample of the boxes is read in each of a few ways, and the ways are compared.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.labels.reading import UNSTATED, Reading, corners

# Each layout's numbers in words, and as `--columns` names them.
_LAYOUTS = {
    "xyxy": ("two corners", "xmin,ymin,xmax,ymax"),
    "xxyy": ("left, right, top, bottom", "xmin,xmax,ymin,ymax"),
    "yxyx": ("top, left, bottom, right", "ymin,xmin,ymax,xmax"),
    "xywh": ("left, top, width, height", "x,y,w,h"),
    "cxcywh": ("centre x, centre y, width, height", "cx,cy,w,h"),
}
_FIXED = {"points": "points", "wh": "width and height"}  # These cannot be read in another order.
_SAMPLE = 5000
_SLACK = 0.005  # Of the image's side. A box may pass the edge by this much, and a pixel.
_ENOUGH = 30  # With no better way to show, only so many different positions can raise a doubt.


class Way(NamedTuple):
    """One way to read a box's numbers. With `shifted`, they start one column further right."""

    layout: str
    percent: bool = False
    shifted: bool = False

    @classmethod
    def named(cls, name: object, what: str = "the box format") -> Way:
        """Return the way that a name such as `xywh` or `xywh-percent` means."""
        key = str(name).strip().lower().replace("_", "-")
        if (layout := key.removesuffix("-percent")) not in _LAYOUTS | _FIXED:
            choices = ", ".join(_LAYOUTS | _FIXED)
            raise InputError(f"{what} must be one of {choices}, with or without -percent; got {name!r}")
        return cls(layout, layout != key)

    def __str__(self) -> str:
        words = _FIXED.get(self.layout) or _LAYOUTS[self.layout][0]
        return words + " in percent of the image" * self.percent + ", one column further right" * self.shifted

    def flag(self, reading: Reading) -> str:
        """Return the flag that selects this way."""
        if self.shifted and reading.shifted:
            return reading.shifted[1].format(layout=self.layout, box=_LAYOUTS[self.layout][1])
        return f"--box-format {self.layout}{'-percent' * self.percent}"


class _Trial(NamedTuple):
    """How well the sampled boxes fit when they are read in one way.

    Attributes:
        faults: How many make no sense. A pattern that the boxes make together counts for all of them.
        problem: What is wrong, in words.
        first: The reading's row of the first such box.
        area_ratio: Each stated area, divided by its box's.
    """

    way: Way
    faults: int
    problem: str
    first: int
    area_ratio: np.ndarray

    @property
    def matches_areas(self) -> bool:
        return bool(len(self.area_ratio) and (abs(self.area_ratio - 1) < 0.05).mean() > 0.8)


def looks_normalised(numbers: np.ndarray) -> bool:
    """Tell whether most rows of numbers are at most 1.5, and some of those are fractions."""
    far = numbers.max(axis=1)
    near = far <= 1.5
    return bool(near.sum() > 0.5 * np.isfinite(far).sum() and (numbers[near] % 1 > 0).any())


def _positions(boxes: np.ndarray) -> int:
    """Return how many different top left corners the boxes have."""
    return len(np.unique(boxes[:, 0] + 1j * boxes[:, 1]))


def _are_percentages(numbers: np.ndarray, boxes: np.ndarray, sizes: np.ndarray) -> bool:
    """Tell whether the numbers fill the range up to 100, in images that are larger or of unknown size."""
    reach, fractions = boxes[:, 2:].max(axis=0), (numbers % 1 > 0).any()
    if numbers.max() > 100.5 or reach.min() <= 50:
        return False
    if np.isnan(sizes).all():
        return bool(fractions and reach.max() > 90 and _positions(boxes) >= 12)
    return bool(np.nanmedian(sizes.max(axis=1)) > 125 and _positions(boxes) >= (4 if fractions else 12))


def _are_corners(numbers: np.ndarray, most_chance: float) -> bool:
    """Tell whether the last two numbers exceed the first two more often than chance explains.

    Large objects do that too, but they also do it across the axes, which gives the chance.
    """
    x, y, width, height = numbers.T
    chance = (((width > y) & (height > x)).sum() + 1) / (len(x) + 2)
    always = ((width >= x) & (height >= y)).mean() >= 0.98
    return bool(always and chance < most_chance and chance ** _positions(numbers) < 1e-3)


def _pattern(way: Way, numbers: np.ndarray, boxes: np.ndarray, limits: np.ndarray, *, pixels: bool) -> str:
    """Return what the boxes show together that real ones do not, if anything."""
    if pixels and _are_percentages(numbers, boxes, limits):
        return "no number is over 100, so the boxes fill only a corner of their images"
    if (boxes[:, 2:] <= limits / 3).all() and _positions(boxes) >= _ENOUGH:
        return "every box lies in the top left corner of its image"
    if way.layout.endswith("ywh") and _are_corners(numbers, 0.8 if np.isnan(limits).mean() > 0.5 else 0.5):
        return "every box's width is greater than its x, and its height greater than its y"
    return ""


def _try(reading: Reading, rows: np.ndarray, sizes: np.ndarray, way: Way, normalised: bool | None) -> _Trial:
    numbers = (reading.shifted[0] if way.shifted and reading.shifted else reading.boxes)[rows]
    boxes = corners(numbers, way.layout) / (100 if way.percent else 1)
    pixels = not (way.percent or (looks_normalised(numbers) if normalised is None else normalised))
    start, end = boxes[:, :2], boxes[:, 2:]
    limits = sizes if pixels else np.ones_like(sizes)
    slack = pixels + _SLACK * np.nan_to_num(limits)
    backwards = (end < start).any(axis=1)
    faulty = backwards | ((start < -slack) | (end > limits + slack)).any(axis=1)
    ratio = np.zeros(0)
    if reading.area is not None:
        ratio = reading.area[rows] / ((end - start) * (1 if pixels else sizes)).prod(axis=1)
        ratio = ratio[(reading.area[rows] > 0) & ~np.isnan(ratio)]
    if pattern := _pattern(way, numbers, boxes, limits, pixels=pixels):
        return _Trial(way, len(rows), pattern, rows[0], ratio)
    fault = "have a negative side" if 2 * backwards.sum() > faulty.sum() else "pass the edge of their image"
    return _Trial(
        way, faulty.sum(), f"{faulty.mean():.0%} of the boxes {fault}", rows[faulty.argmax()], ratio
    )


def _other_ways(reading: Reading, rows: np.ndarray) -> list[Way]:
    layouts = [reading.layout] if reading.layout in _FIXED or reading.quads is not None else list(_LAYOUTS)
    reach = reading.boxes[rows].max()
    ways = [Way(layout, shifted=True) for layout in layouts if reading.shifted]
    ways += [Way(layout) for layout in layouts]
    return ways + [Way(layout, percent=True) for layout in layouts if 50 < reach <= 100.5]


def _choices(reading: Reading, trials: list[_Trial]) -> str:
    return ", or as ".join(f"{trial.way} ({trial.way.flag(reading)})" for trial in trials[:2])


def _choose(reading: Reading, trials: list[_Trial], count: int) -> Reading:
    """Return a reading whose format does not say what its numbers mean, in the only usual way that fits."""
    usual = [trial for trial in trials if trial.way.layout in ("xyxy", "xywh", "cxcywh")]
    fitting = [trial for trial in usual if trial.faults <= usual[0].faults + count / 100]
    fitting = [trial for trial in fitting if trial.matches_areas] or fitting
    best = fitting[0].way
    if best.percent or len({trial.way.layout == "xyxy" for trial in fitting if not trial.way.percent}) > 1:
        raise InputError(
            f"{reading.files[0]} does not say what a box's four numbers mean. They could be read as "
            f"{_choices(reading, fitting if len(fitting) > 1 else usual)}"
        )
    note = f"A box's four numbers were read as {best}, which fits them best. --box-format chooses another way"
    return replace(reading, layout=best.layout, notes=[*reading.notes, note])


def _checked(reading: Reading) -> Reading:
    """Return the reading, changed if its own areas prove another way, and with any doubt that is left.

    Raises:
        InputError: Another way fits far better, but nothing proves it.
    """
    rows = np.flatnonzero(~np.any([np.isnan(reading.boxes[:, 0]), *reading.skip.values()], axis=0))
    rows = rows[:: len(rows) // _SAMPLE + 1]
    rows = rows[np.isfinite(reading.boxes[rows]).all(axis=1)]
    if not len(rows) or reading.layout == "wh":
        return reading
    sizes = reading.sizes()[reading.image_index[rows]]

    def others() -> list[_Trial]:
        trials = (_try(reading, rows, sizes, way, None) for way in _other_ways(reading, rows))
        return sorted(trials, key=lambda trial: trial.faults)

    if reading.layout == UNSTATED:
        reading = _choose(reading, others(), len(rows))
    own = _try(reading, rows, sizes, Way(reading.layout, reading.percent), reading.normalised)
    if len(own.area_ratio) and not own.matches_areas:
        for trial in others():
            if trial.matches_areas and trial.faults <= own.faults and not trial.way.shifted:
                note = (
                    f"{reading.files[0]}: its areas show that a box's numbers are {trial.way}, so they were"
                )
                return _in_way(replace(reading, notes=[*reading.notes, f"{note} read that way"]), trial.way)
    # A score or a class that follows the box would fit into it by chance only.
    shifted = own.way._replace(shifted=True)
    fits_shifted = reading.shifted and len(rows) > 2 and not _try(reading, rows, sizes, shifted, None).faults
    if fits_shifted:
        own = own._replace(faults=len(rows), problem="the number after each box looks like a part of it")

    # Without image sizes, a way may fit only because nothing can test it.
    untested = np.isnan(sizes).mean() > 0.5 and not looks_normalised(reading.boxes[rows])
    if own.faults < max(2, len(rows) ** 0.5, len(rows) / 10 * untested):
        return _noting_areas(reading, own)
    finding = f"{reading.origins().locate(own.first)}: {own.problem}, when read as {own.way}"
    keep = f"If the boxes are right as they are, give {own.way.flag(reading)}"
    rivals = [trial for trial in others() if trial.way.shifted or not fits_shifted]
    if better := [trial for trial in rivals if trial.faults <= own.faults / 10]:
        better.sort(key=lambda trial: trial.way.layout != own.way.layout)
        raise InputError(f"{finding}. They would fit as {_choices(reading, better)}. {keep}")
    if own.faults > len(rows) / 2 and _positions(reading.boxes[rows]) >= _ENOUGH:
        return replace(reading, doubts=[f"{finding}. Check the image sizes and the columns. {keep}"])
    return _noting_areas(reading, own)


def _noting_areas(reading: Reading, own: _Trial) -> Reading:
    """Return the reading with a note if its areas are too large. A mask's area is smaller than its box's."""
    if 2 * (own.area_ratio > 1.5).sum() <= len(own.area_ratio):
        return reading
    note = f"{reading.files[0]}: most areas are larger than their boxes. Check that the boxes fit the images"
    return replace(reading, notes=[*reading.notes, note])


def _in_way(reading: Reading, way: Way) -> Reading:
    if way.layout != reading.layout and (
        reading.quads is not None or {way.layout, reading.layout} & set(_FIXED)
    ):
        held = _FIXED.get(reading.layout, "four numbers" if reading.quads is None else "rotated boxes")
        raise InputError(f"{reading.files[0]} holds {held}, which cannot be read as {way}")
    return replace(reading, layout=way.layout, percent=way.percent, normalised=None)


@np.errstate(all="ignore")
def settled(reading: Reading, way: Way | None = None, *, check: bool = True) -> Reading:
    """Return a reading as corners in a known unit: in the way given, or else in its own if that makes sense.

    Raises:
        InputError: The boxes would fit their images far better if they were read another way.
    """
    reading = _in_way(reading, way) if way else _checked(reading) if check else reading
    if reading.layout == UNSTATED:  # No box has four numbers.
        reading = replace(reading, layout="xyxy")
    boxes, quads, normalised = corners(reading.boxes, reading.layout), reading.quads, reading.normalised
    if reading.percent:
        scale = reading.sizes()[reading.image_index]
        if normalised := bool(np.isnan(scale[~np.isnan(boxes[:, 0])]).any()):
            scale = np.ones_like(scale)
        boxes = (boxes * np.tile(scale, 2) / 100).round(9)  # Whole pixels become whole again.
        quads = None if quads is None else quads * scale[:, None] / 100
    elif normalised is None:
        normalised = looks_normalised(reading.boxes[:: len(boxes) // (10 * _SAMPLE) + 1])
    return replace(reading, boxes=boxes, quads=quads, layout="xyxy", percent=False, normalised=normalised)
