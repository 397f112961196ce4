"""Where boxes lie at the input, and how far that is from the nearest cell of each level."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from anchorjax.base.arguments import FARTHEST
from anchorjax.base.resize import Resize
from anchorjax.detectors.base import Detector
from anchorjax.labels import Dataset
from anchorjax.labels.resizing import label_scale
from anchorjax.ops.geometry import distance_to_grid

_EVEN_STEPS = np.array([0.7548776662466927, 0.5698402909980532])  # The R2 sequence fills a square evenly.
_LARGEST_FRAME = 16384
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


def centres(resize: Resize, data: Dataset | None, rows: Any, count: int) -> np.ndarray:
    """Return the (2, N) centres of a data set's `rows`, in input pixels.

    Sizes that come without positions are spread evenly over their resized images.
    """
    if data is None:
        return _evenly(count) * np.array(resize.size_wh)[:, None]
    images = data.image_index[rows]
    if not data.has_positions:
        return _evenly(count) * _frames(resize, data, resize.size_wh).T.take(images, axis=1)
    halves, margins = label_scale(data, resize).T / 2, resize.margin(_resized(resize, data)).T
    x0, y0, x1, y1 = data.boxes_xyxy.take(rows, axis=0).T
    doubled = zip((x0 + x1, y0 + y1), halves, margins, strict=True)
    middles = np.array([twice * half[images] + margin[images] for twice, half, margin in doubled])
    return middles.clip(-FARTHEST, FARTHEST, out=middles)


def offsets(detector: Detector, data: Dataset | None, rows: Any, count: int) -> tuple[Any, ...]:
    """Return each box's distance from its nearest cell: across and then down, for one level after another."""
    if data is None and count > _PERIOD:
        return tuple(_Repeating(column, count) for column in offsets(detector, None, None, _PERIOD))
    x_and_y = centres(detector.resize, data, rows, count).astype(np.float32)
    frames, frame_of_box = [detector.resize.size_wh], np.zeros(1, np.intp)
    if data is not None:
        # An image of unknown size is at least large enough for every box.
        unknown = np.maximum(x_and_y.max(axis=1) + 1, detector.resize.size_wh)
        width, height = _frames(detector.resize, data, unknown).T
        keys, frame_of_image = np.unique(width << 32 | height, return_inverse=True)
        frames = [divmod(key, 1 << 32) for key in keys.tolist()]
        frame_of_box = frame_of_image[data.image_index[rows]] if len(frames) > 1 else frame_of_box
    axes = np.array([detector.lattice(frame) for frame in frames], np.float32)
    return tuple(
        distance_to_grid(x_and_y[axis], *(column.take(frame_of_box) for column in level[axis]))
        for level in np.moveaxis(axes, 0, -1)
        for axis in (0, 1)
    )


def _resized(resize: Resize, data: Dataset) -> np.ndarray:
    return data.image_size_wh * resize.image_scale(data.image_size_wh)


def _frames(resize: Resize, data: Dataset, unknown_wh: Any) -> np.ndarray:
    """Return the (I, 2) whole pixels that each image's grids cover."""
    if resize.rule in ("letterbox", "stretch"):
        return np.broadcast_to(resize.size_wh, data.image_size_wh.shape)
    frames = np.where(np.isnan(resized := _resized(resize, data)), unknown_wh, resized + 1e-6)
    return frames.clip(1, _LARGEST_FRAME).astype(np.int64)


def _evenly(count: int) -> np.ndarray:
    return (0.5 + _EVEN_STEPS[:, None] * np.arange(count)) % 1
