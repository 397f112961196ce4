"""Ultralytics and Darknet: one text file an image, with normalised detect, segment, oriented or pose rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from anchorjax.labels.reading import WRONG_FIELDS, Reading, corners
from anchorjax.labels.rows import Rows, read_rows

BAD_CLASS = "class is not a whole number"
_SAMPLE = 2000


def _are_poses(fields: np.ndarray) -> bool:
    """Tell pose rows from polygons, given the (N, F) fields after the class of rows of one length."""
    rest = fields[:, 4:]
    if rest.shape[1] % 3 == 0:
        flags = rest[:, 2::3]
        if np.isin(flags, (0, 1, 2)).mean() > 0.95 and (rest.shape[1] % 2 or flags.any()):
            return True
    step = 3 if rest.shape[1] % 2 else 2
    if rest.shape[1] % step:
        return False
    # Keypoints lie in their box. A polygon's second point, which stands where the size would, is a
    # neighbour of its first, and so is seldom the farthest from it.
    centre, size, points = (
        fields[:, None, :2],
        fields[:, None, 2:4],
        rest.reshape(len(rest), -1, step)[..., :2],
    )
    offsets = np.where((points <= 0).all(axis=2, keepdims=True), 0, abs(points - centre))
    inside = (offsets <= 0.6 * size).all(axis=2).mean()
    apart = (np.linalg.norm(size - centre, axis=2) > np.linalg.norm(offsets, axis=2)).all(axis=1).mean()
    return bool(inside >= 0.95 and apart > 0.3)


def _pose_length(rows: Rows) -> int | None:
    """Return the length of the longer rows, if they are poses."""
    long = rows.count[rows.count > 6]
    if not len(long):
        return None
    length = int(np.median(long))
    chosen = np.flatnonzero(rows.count == length)
    if len(chosen) < 0.8 * len(long):
        return None
    return length if _are_poses(rows.columns(1, length - 1, chosen[:: len(chosen) // _SAMPLE + 1])) else None


def _polygon_bounds(rows: Rows, chosen: np.ndarray) -> np.ndarray:
    boxes = np.empty((len(chosen), 4))
    first, points = rows.start[chosen] + 1, (rows.count[chosen] - 1) // 2
    for axis in (0, 1):
        for parity in (0, 1):  # Every other value holds one axis of the rows that start on that parity.
            these = (first + axis) % 2 == parity
            start = (first[these] + axis) // 2
            spans = np.column_stack([start, start + points[these]]).ravel()
            values = np.append(rows.values[parity::2], np.nan)
            boxes[these, axis] = np.minimum.reduceat(values, spans)[::2]
            boxes[these, axis + 2] = np.maximum.reduceat(values, spans)[::2]
    return boxes


@np.errstate(all="ignore")
def read(
    files: Sequence[str], names: Mapping[int, str] | None = None, pose_length: int | None = None
) -> Reading:
    """Read label files, given the classes' names and a pose row's length where the data set states them."""
    rows = read_rows(files)
    count = rows.count
    boxes = corners(rows.columns(1, 4), "cxcywh")
    sound = (count == 5) | (count == 6)  # A sixth field is a confidence or a track's id.
    if pose_length := pose_length or _pose_length(rows):
        sound |= (count == pose_length) | (count == pose_length + 1)
    elif (long := count > 6).any():
        scored = long.sum() > 2 and not (count[long] % 2).any()
        polygons = np.flatnonzero(long & (scored | (count % 2 == 1)))
        boxes[polygons], sound[polygons] = _polygon_bounds(rows, polygons), True
    class_id = rows.columns(0, 1)[:, 0]
    bad_class = (class_id < 0) | (class_id % 1 > 0)
    reading = rows.reading(boxes, 0, sound & ~bad_class)
    reading.skip = {WRONG_FIELDS: ~sound, BAD_CLASS: bad_class}
    reading.normalised = True
    if not pose_length and sound.any() and (count[sound] == 9).all():
        reading.quads = rows.columns(1, 8).reshape(-1, 4, 2)
    reading.name_classes(names or {})
    return reading
