"""The one record that every label format is read into."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from anchorjax.errors import InputError
from anchorjax.labels.origins import Origins, Skipped
from anchorjax.resize import Resize, Size, parse_size

MOST_MALFORMED = 0.1  # Past this share, the format was probably misread.


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """N labelled boxes on I images, in columns. Get one from `load`, `from_arrays` or `from_frame`.

    Attributes:
        boxes_xyxy: (N, 4) corners in the labels' own unit. Every side is finite and above 0.
        normalised: Whether that unit is a share of the image; if not, it is the image's pixels.
        image_index: (N,) each box's image.
        class_index: (N,) each box's class.
        class_names: The classes' names.
        image_names: The images' names, those without a box too.
        image_size_wh: (I, 2) upright image sizes in pixels; NaN where unknown.
        format: The label format; several are joined by `+`.
        origins: Each box's file, and its line or id.
        skipped: The boxes that were left out, each with its reason and place.
        notes: What the reader decided that its user should hear of.
        deselected: How many boxes `take` and `select` have left out.
    """

    boxes_xyxy: np.ndarray
    normalised: bool
    image_index: np.ndarray
    class_index: np.ndarray
    class_names: tuple[str, ...]
    image_names: tuple[str, ...]
    image_size_wh: np.ndarray
    format: str
    origins: Origins
    skipped: Skipped = field(default_factory=Skipped)
    notes: tuple[str, ...] = ()
    deselected: int = 0
    read_validation: Callable[[], "Dataset | None"] | None = None

    def __len__(self) -> int:
        return len(self.boxes_xyxy)

    def __repr__(self) -> str:
        return (
            f"Dataset(format={self.format!r}, boxes={len(self)}, images={len(self.image_names)}, "
            f"classes={len(self.class_names)}, skipped={len(self.skipped)})"
        )

    @cached_property
    def wh(self) -> np.ndarray:
        """(N, 2) box sizes in the labels' own unit."""
        return self.boxes_xyxy[:, 2:] - self.boxes_xyxy[:, :2]

    @property
    def has_images(self) -> bool:
        """Whether the labels say which image each box is on. If not, the image is named after the table."""
        return len(self.origins.files) > 1 or self.image_names[0] != self.origins.files[0]

    @cached_property
    def has_positions(self) -> bool:
        """Whether the labels say where each box is. Bare sizes are all read into the corner."""
        return bool(self.boxes_xyxy[:, :2].any())

    def locate(self, row: int) -> str:
        """Return where a box was written, such as `labels/7.txt, line 2`."""
        return self.origins.locate(row)

    def take(self, rows: Any) -> "Dataset":
        """Return the boxes that an index array, a mask or a slice picks. Images and classes stay."""
        rows = np.arange(len(self))[rows].reshape(-1)
        return replace(
            self,
            boxes_xyxy=self.boxes_xyxy.take(rows, axis=0),
            image_index=self.image_index[rows],
            class_index=self.class_index[rows],
            origins=self.origins.take(rows),
            deselected=self.deselected + len(self) - len(rows),
        )

    def select(
        self,
        *,
        classes: Iterable[str | int] | str | int | None = None,
        min_size: float | None = None,
        max_aspect: float | None = None,
        image_size: Size | None = None,
        resize: Resize | None = None,
    ) -> "Dataset":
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
        from anchorjax.labels.selection import Selection

        return Selection.of(self, classes, min_size, max_aspect, image_size, resize).apply(self)

    def validation(self) -> "Dataset | None":
        """Read the validation split of a yaml or `.data` source, with the same options and selection.

        Returns None if the source names none, it has no boxes, or it is the split that was loaded.
        """
        return self.read_validation() if self.read_validation else None

    @property
    def is_well_formed(self) -> bool:
        """Whether at most 10% of the boxes read were malformed. Those left out on purpose do not count."""
        malformed = self.skipped.malformed
        return malformed <= MOST_MALFORMED * (len(self) + self.deselected + malformed)

    def require_well_formed(self) -> None:
        """Raise `InputError` unless the data set `is_well_formed`."""
        if not self.is_well_formed:
            malformed = self.skipped.malformed
            total = len(self) + self.deselected + malformed
            raise InputError(
                f"{malformed:,} of {total:,} boxes are malformed, which is over {MOST_MALFORMED:.0%}, so "
                f"these labels may not be {self.format}: {self.skipped.describe(malformed_only=True)}. "
                "`anchorjax inspect` lists them, and --labels-format names another format"
            )

    def require_inside(self) -> None:
        """Raise `InputError` if over a quarter of the boxes lie wholly beyond their image's stated size."""
        if self.normalised:
            return
        sample = slice(None, None, len(self) // 10_000 + 1)
        sizes = self.image_size_wh[self.image_index[sample]]
        outside = (self.boxes_xyxy[sample, :2] >= sizes).any(axis=1)
        if outside.size and outside.mean() > 0.25:
            first = int(outside.argmax())
            raise InputError(
                f"{outside.mean():.0%} of the boxes lie wholly outside their image, so the image sizes are "
                f"probably wrong: the one at {self.locate(first * sample.step)} is on an image of "
                f"{sizes[first, 0]:g}x{sizes[first, 1]:g}. Correct the labels' sizes or --image-size"
            )

    @staticmethod
    def from_arrays(
        boxes: Any,
        *,
        layout: str | None = None,
        image_size: Any = None,
        images: Any = None,
        classes: Any = None,
        normalised: bool | None = None,
    ) -> "Dataset":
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
        from anchorjax.labels.formats import arrays

        reading = arrays.read(boxes, layout, image_size, images, classes, normalised)
        return reading.finish("arrays").require_boxes("the arrays")

    @staticmethod
    def from_frame(frame: Any, *, image_size: Size | None = None) -> "Dataset":
        """Make a data set from a pandas or Polars data frame with the columns of a CSV label file."""
        from anchorjax.labels.formats import table

        data = table.read_frame(frame).finish("frame")
        return data.require_boxes("the data frame").with_image_size(image_size)

    def require_boxes(self, source: str) -> "Dataset":
        """Return this data set, or raise `InputError` with the cause if it has no box."""
        if not len(self):
            cause = f": all were skipped, {self.skipped.describe()}" if self.skipped else ""
            raise InputError(f"no boxes in {source}, read as {self.format}{cause}")
        return self

    def with_image_size(self, size: Size | None) -> "Dataset":
        """Return this data set with `size` as the size of every image whose own is unknown."""
        if size is None:
            return self
        known = self.image_size_wh
        return replace(self, image_size_wh=np.where(np.isnan(known), parse_size(size, "image size"), known))
