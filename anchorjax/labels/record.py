"""The one record that every label format is read into."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.labels.origins import Origins, Skipped

MOST_MALFORMED = 0.1  # Past this share, the format was probably misread.
WAYS_OUT = "If the labels were misread, give --labels-format, --box-format or --columns"


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """N labelled boxes on I images, in columns.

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
        doubts: Why the boxes do not fit their images, if they do not. A fit stops with the first.
        deselected: How many boxes `take` and `select` have left out.
        quads: (N, 4, 2) the corners of rotated boxes and NaN for the others, if the format has any.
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
    doubts: tuple[str, ...] = ()
    deselected: int = 0
    quads: np.ndarray | None = None
    read_validation: Callable[[], Self | None] | None = None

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

    def take(self, rows: Any) -> Self:
        """Return the boxes that an index array, a mask or a slice picks. Images and classes stay."""
        rows = np.arange(len(self))[rows].reshape(-1)
        return replace(
            self,
            boxes_xyxy=self.boxes_xyxy.take(rows, axis=0),
            image_index=self.image_index[rows],
            class_index=self.class_index[rows],
            origins=self.origins.take(rows),
            quads=None if self.quads is None else self.quads[rows],
            deselected=self.deselected + len(self) - len(rows),
        )

    def validation(self) -> Self | None:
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
                f"`anchorjax inspect` lists them. {WAYS_OUT}"
            )

    def require_inside(self) -> None:
        """Raise `InputError` if over a quarter of the boxes lie wholly outside their image, or in doubt."""
        sample = slice(None, None, len(self) // 10_000 + 1)
        boxes, sizes = self.boxes_xyxy[sample], self.image_size_wh[self.image_index[sample]]
        outside = ((boxes[:, :2] >= (1 if self.normalised else sizes)) | (boxes[:, 2:] <= 0)).any(axis=1)
        if outside.size and outside.mean() > 0.25:
            first = int(outside.argmax())
            width, height = sizes[first]
            advice = f". Its image is {width:g}x{height:g}: correct the labels' sizes or --image-size"
            raise InputError(
                f"{outside.mean():.0%} of the boxes lie wholly outside their image, such as the one at "
                f"{self.locate(first * sample.step)}{advice if width > 0 and not self.normalised else ''}. "
                f"{WAYS_OUT}"
            )
        if self.doubts:
            raise InputError(self.doubts[0])

    def require_boxes(self, source: str) -> Self:
        """Return this data set, or raise `InputError` with the cause if it has no box."""
        if not len(self):
            cause = f": all were skipped, {self.skipped.describe()}" if self.skipped else ""
            cause += f". {WAYS_OUT}" if self.skipped.malformed else ""
            raise InputError(f"no boxes in {source}, read as {self.format}{cause}")
        return self
