"""The data set that users hold, and the ways to make one."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from anchorjax.base.arguments import FARTHEST
from anchorjax.base.resize import Resize, Size, parse_size
from anchorjax.labels.origins import STRAY, Skipped, join_names
from anchorjax.labels.reading import ABSURD, NO_SIDE, NOT_A_NUMBER, NOT_NORMALISED, Reading
from anchorjax.labels.record import Labels
from anchorjax.labels.selection import NUMBERED, Selection
from anchorjax.labels.sense import Way, settled
lazy from anchorjax.labels.columns import from_option
lazy from anchorjax.labels.formats import arrays, frames


class Dataset(Labels):
    """Labelled boxes, with the attributes of `Labels`. Get one from `load`, `from_arrays` or `from_frame`."""

    def select(
        self,
        *,
        classes: Iterable[str | int] | str | int | None = None,
        min_size: float | None = None,
        max_aspect: float | None = None,
        image_size: Size | None = None,
        resize: Resize | None = None,
    ) -> Dataset:
        """Return the boxes that pass every test given. `validation` then gets the same tests.

        Args:
            classes: The classes to keep, by name or, for YOLO and VisDrone labels, by number.
            min_size: Keep boxes with both sides at least this many pixels.
            max_aspect: Keep boxes whose longer side is at most this many times the shorter.
            image_size: Keep images of exactly this size.
            resize: Measure `min_size` and `max_aspect` after this resize; by default, in image pixels.

        Raises:
            InputError: A class is unknown, a needed image size is unknown, or no box is left.
        """
        return Selection.of(self, classes, min_size, max_aspect, image_size, resize).apply(self)

    @staticmethod
    def from_arrays(
        boxes: Any,
        *,
        layout: str | None = None,
        image_size: Any = None,
        images: Any = None,
        classes: Any = None,
        normalised: bool | None = None,
    ) -> Dataset:
        """Make a data set from NumPy, JAX or CPU torch arrays, by the same counting rules as files.

        Args:
            boxes: (N, 4) boxes, or (N, 2) sizes. A row with a masked number is left out. A data frame's
                columns are taken by their names.
            layout: A box format such as `"xywh"`, `"cxcywh"` or `"wh"`. Without it, four columns are
                corners, and are checked as those of a file are.
            image_size: One (width, height) for all, or (N, 2): the size of each box's image.
            images: (N,) each box's image, as a name or a number.
            classes: (N,) each box's class, as a name or a number.
            normalised: Whether boxes are shares of their image; by default, judged from their range.

        Example:
            >>> data = Dataset.from_arrays([[10, 20, 40, 60], [5, 5, 5, 9]], image_size=(640, 480))
            >>> data.wh.tolist(), data.skipped.counts
            ([[30.0, 40.0]], {'side of zero or less': 1})
        """
        reading = arrays.read(boxes, layout, image_size, images, classes, normalised)
        return counted(reading, "arrays", check=layout is None).require_boxes("the arrays")

    @staticmethod
    def from_frame(
        frame: Any,
        *,
        image_size: Size | None = None,
        columns: str | Iterable[str] | None = None,
        box_format: str | None = None,
    ) -> Dataset:
        """Make a data set from a pandas or Polars data frame with the columns of a CSV label file.

        The options are those of `load`.
        """
        way = None if box_format is None else Way.named(box_format)
        reading = frames.read(frame, None if columns is None else from_option(columns))
        return counted(reading, "frame", way, image_size).require_boxes("the data frame")


def _classes(reading: Reading, format: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the boxes' classes, with names that differ only in their Unicode form as one class."""
    names = tuple(unicodedata.normalize("NFC", name) for name in reading.class_names)
    if format in NUMBERED or names == tuple(reading.class_names):
        return reading.class_index, names
    return join_names([reading.class_index], [names])


@np.errstate(all="ignore")
def counted(
    reading: Reading,
    format: str,
    way: Way | None = None,
    image_size: Size | None = None,
    *,
    check: bool = True,
) -> Dataset:
    """Return the boxes of a reading that count, by the rules that all formats share.

    Args:
        reading: What a format's reader gave.
        format: That format's name.
        way: What the boxes' numbers mean, if the user says so.
        image_size: The size of every image whose own is unknown.
        check: Whether to check that the format's own way makes sense, when no other is given.
    """
    if image_size is not None:
        known = reading.sizes()
        known = np.where(np.isnan(known), parse_size(image_size, "image size"), known)
        reading = replace(reading, image_size_wh=known)
    reading = settled(reading, way, check=check)
    boxes, normalised = reading.boxes, bool(reading.normalised)
    left, top, right, bottom = boxes.T
    farthest = np.maximum(np.maximum(abs(left), abs(top)), np.maximum(abs(right), abs(bottom)))
    rules = [
        *reading.skip.items(),
        (NOT_A_NUMBER, ~np.isfinite(farthest)),
        (NOT_NORMALISED, farthest > 2) if normalised else (ABSURD, farthest > FARTHEST),
        (NO_SIDE, (right <= left) | (bottom <= top)),
    ]
    reason = np.select([mask for _, mask in rules], range(len(rules)), -1)
    kept, dropped = np.flatnonzero(reason < 0), np.flatnonzero(reason >= 0)

    origins, (class_index, class_names) = reading.origins(), _classes(reading, format)
    skipped = Skipped(tuple(name for name, _ in rules), reason[dropped], origins.take(dropped))
    image_index, names, sizes = reading.image_index[kept], tuple(reading.image_names), reading.sizes()
    if len(reading.strays):
        strays = np.array(reading.strays)
        places = replace(origins, file_index=strays, position=np.full(len(strays), -1))
        skipped = Skipped.join([skipped, Skipped((STRAY,), np.zeros_like(strays), places)])
        images = np.delete(np.arange(len(names)), strays)
        image_index, sizes = np.searchsorted(images, image_index), sizes[images]
        names = tuple(names[image] for image in images.tolist())
    return Dataset(
        boxes_xyxy=boxes.take(kept, axis=0),
        normalised=normalised,
        image_index=image_index,
        class_index=class_index[kept],
        class_names=class_names,
        image_names=names,
        image_size_wh=sizes,
        format=format,
        origins=origins.take(kept),
        skipped=skipped,
        notes=tuple(reading.notes),
        doubts=tuple(reading.doubts),
        quads=None if reading.quads is None else reading.quads[kept],
    )
