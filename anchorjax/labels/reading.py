"""What a format's reader hands over, and the counting rules that every format shares."""

import cmath
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from anchorjax.base.arguments import FARTHEST
from anchorjax.labels.origins import Origins

NOT_A_NUMBER = "missing or not a number"
WRONG_FIELDS = "wrong number of fields"
NO_SIDE = "side of zero or less"
NOT_NORMALISED = "not normalised to 0..1"
ABSURD = "coordinate beyond a billion pixels"
UNNAMED = "object"  # The class of a box that has none.
UNSTATED = "unstated"  # The layout of four numbers whose meaning the format leaves open.
NO_BOX = (np.nan,) * 4


def number(value: Any) -> float:
    """Return a number written in any usual way, with a decimal comma too; NaN if it is none."""
    try:
        return float(value.replace(",", ".") if isinstance(value, str) else value)
    except TypeError, ValueError, OverflowError:
        return np.nan


def numbers(values: Sequence[Any], columns: int) -> np.ndarray:
    """Return a flat sequence of what `number` takes as an array with so many columns."""
    try:
        flat = np.fromiter(values, float, len(values))
    except TypeError, ValueError, OverflowError:
        flat = np.fromiter(map(number, values), float, len(values))
    return flat.reshape(-1, columns)


def is_set(flag: Any) -> bool:
    """Tell whether a flag such as `difficult` is on, however it is spelled."""
    return number(flag) > 0 or (isinstance(flag, str) and flag.strip().lower() in ("true", "yes"))


def encode(labels: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """Return each label's index, and the distinct labels in order of first use."""
    labels = labels if isinstance(labels, list) else list(labels)
    codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    return np.fromiter(map(codes.__getitem__, labels), np.int64, len(labels)), list(codes)


@np.errstate(all="ignore")
def corners(boxes: np.ndarray, layout: str) -> np.ndarray:
    """Return (N, 4) corners from a layout such as `xywh`. `points` are x, y, x, y, …, or their bounds."""
    if layout == "points" and boxes.shape[1] > 4:
        x, y = boxes[:, ::2], boxes[:, 1::2]
        return np.column_stack([x.min(axis=1), y.min(axis=1), x.max(axis=1), y.max(axis=1)])
    if layout in ("xyxy", "points"):
        return boxes
    if layout in ("xxyy", "yxyx"):
        return boxes[:, [0, 2, 1, 3] if layout == "xxyy" else [1, 0, 3, 2]]
    size = boxes[:, -2:]
    start = np.zeros_like(size) if layout == "wh" else boxes[:, :2] - (size / 2 if layout == "cxcywh" else 0)
    return np.hstack([start, start + size])


def bounds(points: Sequence[Any]) -> tuple[float, ...]:
    """Return the corners of the upright rectangle round the points x, y, x, y, …; NaN if any is."""
    flat = list(map(number, points))
    if len(flat) < 4 or len(flat) % 2 or not abs(sum(flat)) < np.inf:
        return NO_BOX
    x, y = flat[::2], flat[1::2]
    return min(x), min(y), max(x), max(y)


def turned(cx: float, cy: float, width: float, height: float, radians: float) -> list[float]:
    """Return the four corners x, y, x, y, … of a rectangle that is turned clockwise about its centre."""
    turn = cmath.rect(0.5, radians) if math.isfinite(radians) and min(width, height) >= 0 else cmath.nan
    sides = ((-width, -height), (width, -height), (width, height), (-width, height))
    points = [complex(cx, cy) + complex(*side) * turn for side in sides]
    return [value for point in points for value in (point.real, point.imag)]


def round_ellipse(cx: float, cy: float, rx: float, ry: float, radians: float) -> list[float]:
    """Return the corners of the upright rectangle round an ellipse that is turned about its centre."""
    turn = cmath.rect(1, radians) if math.isfinite(radians) else cmath.nan
    x, y = math.hypot(rx * turn.real, ry * turn.imag), math.hypot(rx * turn.imag, ry * turn.real)
    return [cx - x, cy - y, cx + x, cy + y]


@dataclass
class Reading:
    """Every box that some files hold, sound or not.

    Attributes:
        files: One file that labels many images, or one file for each image.
        boxes: (N, 4) numbers as they were written, or (N, 2) sizes, with NaN for what could not be read.
        position: (N,) each box's line, or whatever else `unit` names.
        image_index: (N,) each box's image.
        image_names: The I images' names.
        class_index: (N,) each box's class.
        class_names: The classes' names.
        image_size_wh: (I, 2) the sizes that the labels give, if any; NaN or 0 where they give none.
        skip: A mask of the boxes to leave out for each reason. The first reason that applies is reported.
        normalised: The labels' unit, or None to judge it from their range.
        unit: What `position` counts, in all the files or in each.
        strays: Of files for one image each, those that turned out to hold something else.
        quads: (N, 4, 2) the corners of rotated boxes and NaN for the others, if the format has any.
        layout: What the format says that `boxes` mean; `points` for the corners round some shapes.
        percent: Whether they are percentages of the image.
        area: (N,) the area in pixels that the labels state for each object, if they do.
        shifted: If a number follows each box: the (N, 4) numbers one column further right, and the
            flags that select them, with `{box}` for its columns or `{layout}` for its layout.
        image_file: (I,) each image's file, where several files label several images each.
        notes: What the reader decided that its user should hear of.
        doubts: Why the boxes must not be fitted as they are.
    """

    files: Sequence[str]
    boxes: np.ndarray
    position: np.ndarray
    image_index: np.ndarray
    image_names: Sequence[str]
    class_index: np.ndarray
    class_names: Sequence[str]
    image_size_wh: np.ndarray | None = None
    skip: dict[str, np.ndarray] = field(default_factory=dict)
    normalised: bool | None = None
    unit: str | tuple[str, ...] = "line"
    strays: Sequence[int] = ()
    quads: np.ndarray | None = None
    layout: str = "xyxy"
    percent: bool = False
    area: np.ndarray | None = None
    shifted: tuple[np.ndarray, str] | None = None
    image_file: np.ndarray | None = None
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()

    def file_of_each_image(self) -> np.ndarray:
        """Return the (I,) index of each image's file."""
        if self.image_file is not None:
            return self.image_file
        return np.arange(len(self.image_names)) * (len(self.files) > 1)

    def origins(self) -> Origins:
        """Return where each box was written."""
        units = (self.unit,) * len(self.files) if isinstance(self.unit, str) else self.unit
        return Origins(tuple(self.files), units, self.file_of_each_image()[self.image_index], self.position)

    def may_end_with_box(self, flags: str) -> None:
        """Set `shifted` for rows of a box and then a class, which may be a class and then a box."""
        last = np.array([number(name) for name in self.class_names])[self.class_index]
        if np.isfinite(last).all():
            self.shifted = np.column_stack([self.boxes[:, 1:], last]), flags

    def add_quads(self, quads: Mapping[int, Sequence[Any]]) -> None:
        """Record the corners x, y, x, y, … of the rotated boxes, given by row."""
        if quads:
            self.quads = np.full((len(self.boxes), 4, 2), np.nan)
            self.quads[list(quads)] = numbers([*chain(*quads.values())], 8).reshape(-1, 4, 2)

    def sizes(self) -> np.ndarray:
        """Return the (I, 2) image sizes, NaN on both sides where either is unusable."""
        if self.image_size_wh is None:
            return np.full((len(self.image_names), 2), np.nan)
        usable = ((self.image_size_wh > 1) & (self.image_size_wh < FARTHEST)).all(axis=1, keepdims=True)
        return np.where(usable, self.image_size_wh, np.nan)

    def name_classes(self, names: Mapping[int, str]) -> None:
        """If the classes are numbers, give them these names, and make each one's index its number."""
        if all(re.fullmatch(r"[0-9]{1,5}(\.0*)?", label) for label in self.class_names):
            ids = [int(float(label)) for label in self.class_names]
            self.class_index = np.array(ids or [0])[self.class_index]
            self.class_names = [names.get(index, str(index)) for index in range(max([-1, *ids, *names]) + 1)]


class Collector:
    """Gathers a `Reading` box by box, for formats that are walked as a tree."""

    def __init__(self) -> None:
        self.image_names: list[str] = []
        self.strays: list[int] = []
        self._sizes: list[Any] = []
        self._corners: list[Any] = []
        self._quads: dict[int, list[Any]] = {}
        self._fields: list[Any] = []  # Flat, since a tuple for each box keeps the cycle collector busy.

    def add_image(self, name: str, width: Any = None, height: Any = None) -> int:
        """Record an image, and return its index."""
        self.image_names.append(name)
        self._sizes += width, height
        return len(self.image_names) - 1

    def add_box(
        self, image: int, position: int, label: str | None, xyxy: Iterable[Any], skip: str = ""
    ) -> None:
        """Record a box, whose four corners may still be text, and the reason to skip it if there is one."""
        self._corners += xyxy
        self._fields += image, position, (label or "").strip() or UNNAMED, skip

    def rotated(self, points: list[Any]) -> tuple[float, ...]:
        """Return the bounds of the next box, which is rotated, and record its four corners x, y, x, y, …."""
        if len(points) == 8:
            self._quads[len(self._corners) // 4] = points
        return bounds(points)

    def reading(self, files: Sequence[str], unit: str = "line") -> Reading:
        """Return all that was recorded."""
        images, positions, labels, skips = (self._fields[at::4] for at in range(4))
        reason_index, reasons = encode(skips)
        reading = Reading(
            files,
            numbers(self._corners, 4),
            np.array(positions, np.int64),
            np.array(images, np.int64),
            self.image_names,
            *encode(labels),
            image_size_wh=numbers(self._sizes, 2),
            skip={reason: reason_index == index for index, reason in enumerate(reasons) if reason},
            unit=unit,
            strays=self.strays,
        )
        reading.add_quads(self._quads)
        return reading


def split_by_size(
    image_index: np.ndarray, names: Sequence[str], row_sizes: np.ndarray
) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Return the index, names and (I, 2) sizes of images, from the (N, 2) size that each row gives.

    Rows that give one name two sizes are of two images.
    """
    given = (row_sizes[:, 0] > 0) & (row_sizes[:, 1] > 0)
    sizes = np.full((len(names), 2), np.nan)
    sizes[image_index[given]] = row_sizes[given]
    differs = row_sizes != sizes.take(image_index, axis=0)
    other = given & (differs[:, 0] | differs[:, 1])
    size_index = np.unique(row_sizes[other] @ [1, 1j], return_inverse=True)[1]  # Whole rows sort slowly.
    keys = image_index[other] * len(size_index) + size_index
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    more = [names[image] for image in image_index[other][first].tolist()]
    image_index = image_index.copy()
    image_index[other] = len(names) + index
    return image_index, [*names, *more], np.vstack([sizes, row_sizes[other][first]])
