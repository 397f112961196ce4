"""Where boxes lie at the input, and how far that is from the nearest cell of each level."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from anchorjax.detectors.protocol import Detector
from anchorjax.geometry import FARTHEST, distance_to_grid
from anchorjax.labels import Dataset
from anchorjax.resize import Resize

_EVEN_STEPS = np.array([0.7548776662466927, 0.5698402909980532])  # The R2 sequence fills a square evenly.
_PERIOD = 131_101  # A prime, past the number of boxes that a search takes whole.


@dataclass(frozen=True)
class _Repeating:
    """A column that repeats a short one, so that the made-up places of a huge array take no memory."""

    values: np.ndarray
    length: int

    def __getitem__(self, index: slice | np.ndarray) -> np.ndarray:
        rows = np.arange(*index.indices(self.length)) if isinstance(index, slice) else index
        return self.values[rows % len(self.values)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self[:]


class Placement(NamedTuple):
    """(N, 2) centres in input pixels, the (F, 2) distinct sizes of resized images, and each box's one."""

    centres_xy: np.ndarray
    frames_wh: np.ndarray
    frame_of_box: np.ndarray


def place(resize: Resize, data: Dataset | None, rows: Any, count: int) -> Placement:
    """Place a data set's `rows`. Sizes that come without positions are spread evenly over their frames."""
    frames, of_box = np.array([resize.size_wh]), np.zeros(count, np.intp)
    if data is None:
        return Placement(_evenly(count) * frames, frames, of_box)
    images, corners = data.image_index[rows], data.boxes_xyxy.take(rows, axis=0)
    centres = (corners[:, :2] + corners[:, 2:]) / 2 * resize.label_scale(data).take(images, axis=0)
    resized = data.image_size_wh * resize.image_scale(data.image_size_wh)
    centres += resize.margin(resized).take(images, axis=0)
    if resize.rule not in ("letterbox", "stretch"):
        # An image of unknown size is at least large enough for every box.
        known = np.where(np.isnan(resized), np.maximum(centres.max(axis=0) + 1, frames), resized + 1e-6)
        frames, of_image = np.unique(known.clip(1, 16384).astype(int), axis=0, return_inverse=True)
        of_box = of_image.ravel()[images]
    return Placement(centres if data.has_positions else _evenly(count) * frames[of_box], frames, of_box)


def offsets(detector: Detector, data: Dataset | None, rows: Any, count: int) -> tuple[Any, ...]:
    """Return each box's distance from its nearest cell: across and then down, for one level after another."""
    if data is None and count > _PERIOD:
        return tuple(_Repeating(column, count) for column in offsets(detector, None, None, _PERIOD))
    centres, frames, of_box = place(detector.resize, data, rows, count)
    axes = np.array([detector.lattice((width, height)) for width, height in frames.tolist()], np.float32)
    x_and_y = np.ascontiguousarray(centres.clip(-FARTHEST, FARTHEST).T, np.float32)
    return tuple(
        distance_to_grid(
            x_and_y[axis], *(column.take(of_box) if len(frames) > 1 else column for column in level[axis])
        )
        for level in np.moveaxis(axes, 0, -1)
        for axis in (0, 1)
    )


def _evenly(count: int) -> np.ndarray:
    return (0.5 + np.arange(count)[:, None] * _EVEN_STEPS) % 1
