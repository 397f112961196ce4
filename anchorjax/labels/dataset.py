"""The data set that users hold, and the ways to make one."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from anchorjax.base.arguments import FARTHEST
from anchorjax.base.resize import Resize, Size
from anchorjax.labels.origins import STRAY, Origins, Skipped
from anchorjax.labels.reading import ABSURD, NO_SIDE, NOT_A_NUMBER, NOT_NORMALISED, Reading
from anchorjax.labels.record import Labels
from anchorjax.labels.selection import Selection
lazy from anchorjax.labels.formats import arrays, table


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
            boxes: (N, 4) boxes, or (N, 2) sizes.
            layout: `"xyxy"` (the default for four columns), `"xywh"`, `"cxcywh"` or `"wh"`.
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
        return counted(reading, "arrays").require_boxes("the arrays")

    @staticmethod
    def from_frame(frame: Any, *, image_size: Size | None = None) -> Dataset:
        """Make a data set from a pandas or Polars data frame with the columns of a CSV label file."""
        data = counted(table.read_frame(frame), "frame")
        return data.require_boxes("the data frame").with_image_size(image_size)


def _looks_normalised(boxes: np.ndarray) -> bool:
    far = np.maximum(boxes[:, 2], boxes[:, 3])
    near = far <= 1.5
    return bool(near.sum() > 0.5 * np.isfinite(far).sum() and (boxes[near] % 1 > 0).any())


@np.errstate(all="ignore")
def counted(reading: Reading, format: str) -> Dataset:
    """Return the boxes of a reading that count, by the rules that all formats share."""
    boxes = reading.boxes_xyxy
    normalised = _looks_normalised(boxes) if reading.normalised is None else reading.normalised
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

    files, units = tuple(reading.files), (reading.unit,) * len(reading.files)
    file_index = reading.image_index if len(files) > 1 else np.zeros(len(boxes), np.int64)
    origins = Origins(files, units, file_index, reading.position)
    skipped = Skipped(tuple(name for name, _ in rules), reason[dropped], origins.take(dropped))
    image_index, names, sizes = reading.image_index[kept], tuple(reading.image_names), reading.sizes()
    if len(reading.strays):
        strays = np.array(reading.strays)
        places = Origins(files, units, strays, np.full(len(strays), -1))
        skipped = Skipped.join([skipped, Skipped((STRAY,), np.zeros_like(strays), places)])
        images = np.delete(np.arange(len(names)), strays)
        image_index, sizes = np.searchsorted(images, image_index), sizes[images]
        names = tuple(names[image] for image in images.tolist())
    return Dataset(
        boxes_xyxy=boxes.take(kept, axis=0),
        normalised=normalised,
        image_index=image_index,
        class_index=reading.class_index[kept],
        class_names=tuple(reading.class_names),
        image_names=names,
        image_size_wh=sizes,
        format=format,
        origins=origins.take(kept),
        skipped=skipped,
        quads=None if reading.quads is None else reading.quads[kept],
    )
