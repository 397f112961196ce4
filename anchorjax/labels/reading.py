"""What a format's reader hands over, and the counting rules that every format shares."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from anchorjax.base.arguments import FARTHEST

NOT_A_NUMBER = "missing or not a number"
WRONG_FIELDS = "wrong number of fields"
NO_SIDE = "side of zero or less"
NOT_NORMALISED = "not normalised to 0..1"
ABSURD = "coordinate beyond a billion pixels"
UNNAMED = "object"  # The class of a box that has none.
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
        flat = np.fromiter(map(float, values), float, len(values))
    except TypeError, ValueError, OverflowError:
        flat = np.fromiter(map(number, values), float, len(values))
    return flat.reshape(-1, columns)


def is_set(flag: Any) -> bool:
    """Tell whether a flag such as `difficult` is on, however it is spelled."""
    return number(flag) > 0 or (isinstance(flag, str) and flag.strip().lower() in ("true", "yes"))


def encode(labels: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """Return each label's index, and the distinct labels in order of first use."""
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(label, len(codes)) for label in labels], np.int64), list(codes)


@np.errstate(all="ignore")
def corners(boxes: np.ndarray, layout: str) -> np.ndarray:
    """Return (N, 4) corners from the layout `xyxy`, `xywh`, `cxcywh`, `wh` or `points` (x, y, x, y, …)."""
    if layout == "points":
        x, y = boxes[:, ::2], boxes[:, 1::2]
        return np.column_stack([x.min(axis=1), y.min(axis=1), x.max(axis=1), y.max(axis=1)])
    if layout == "xyxy":
        return boxes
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


@np.errstate(all="ignore")
def turned(cx: float, cy: float, width: float, height: float, radians: float) -> tuple[float, ...]:
    """Return the corners of the upright rectangle round a rotated one."""
    cos, sin = abs(np.cos(radians)), abs(np.sin(radians))
    x, y = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return cx - x, cy - y, cx + x, cy + y


@dataclass
class Reading:
    """Every box that some files hold, sound or not.

    Attributes:
        files: One file that labels many images, or one file for each image.
        boxes_xyxy: (N, 4) corners, with NaN for what could not be read.
        position: (N,) each box's line, or whatever else `unit` names.
        image_index: (N,) each box's image.
        image_names: The I images' names.
        class_index: (N,) each box's class.
        class_names: The classes' names.
        image_size_wh: (I, 2) the sizes that the labels give, if any; NaN or 0 where they give none.
        skip: A mask of the boxes to leave out for each reason. The first reason that applies is reported.
        normalised: The labels' unit, or None to judge it from their range.
        strays: Of files for one image each, those that turned out to hold something else.
        quads: (N, 4, 2) the corners of rotated boxes and NaN for the others, if the format has any.
    """

    files: Sequence[str]
    boxes_xyxy: np.ndarray
    position: np.ndarray
    image_index: np.ndarray
    image_names: Sequence[str]
    class_index: np.ndarray
    class_names: Sequence[str]
    image_size_wh: np.ndarray | None = None
    skip: dict[str, np.ndarray] = field(default_factory=dict)
    normalised: bool | None = None
    unit: str = "line"
    strays: Sequence[int] = ()
    quads: np.ndarray | None = None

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

    def reading(self, files: Sequence[str], unit: str = "line") -> Reading:
        """Return all that was recorded."""
        images, positions, labels, skips = (self._fields[at::4] for at in range(4))
        reason_index, reasons = encode(skips)
        return Reading(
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
    more, index = np.unique(
        np.column_stack([image_index[other], row_sizes[other]]), axis=0, return_inverse=True
    )
    image_index = image_index.copy()
    image_index[other] = len(names) + index.ravel()
    return (
        image_index,
        [*names, *(names[int(image)] for image in more[:, 0])],
        np.vstack([sizes, more[:, 1:]]),
    )
