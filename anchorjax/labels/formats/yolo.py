"""Ultralytics and Darknet: one text file an image, with normalised detect, segment, oriented or pose rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.labels.reading import WRONG_FIELDS, Reading, corners
from anchorjax.labels.rows import Rows, read_rows

BAD_CLASS = "class is not a whole number"
_SAMPLE = 2000
_ENOUGH = 10  # Fewer rows that could be poses are most likely polygons that fit by chance.


def _are_poses(fields: np.ndarray) -> bool | None:
    """Tell poses from polygons, given the (N, F) fields after the class. None means unsure."""
    rest = fields[:, 4:]
    if rest.shape[1] % 3 == 0:
        flags = rest[:, 2::3]
        if np.isin(flags, (0, 1, 2)).mean() > 0.95 and (rest.shape[1] % 2 or flags.any()):
            return True
    if rest.shape[1] == 2 and (rest[:, 1] % 1 == 0).all() and (rest[:, 1] >= 1).all():
        return True  # A score and a track's id: the box comes first here too.
    step = 3 if rest.shape[1] % 2 else 2
    if rest.shape[1] % step:
        return False
    centre, size = fields[:, None, :2], fields[:, None, 2:4]
    points = rest.reshape(len(rest), -1, step)[..., :2]
    if fields.shape[1] == 8 and (abs(centre + points[:, :1] - size - points[:, 1:]) < 0.002).mean() > 0.9:
        return False  # The corners of a rotated box.
    # Keypoints lie in or near their box. A polygon's second point, which stands where the size would, is a
    # neighbour of its first, and so is seldom the farthest from it.
    offsets = np.where((points <= 0).all(axis=2, keepdims=True), 0, abs(points - centre))
    distance, spread = (
        np.linalg.norm(size - centre, axis=2)[:, 0],
        np.linalg.norm(offsets, axis=2).max(axis=1),
    )
    inside = (offsets <= 0.6 * size).all(axis=2).mean()
    in_image = (abs(centre - 0.5) + size / 2 <= 0.51).all(axis=2).mean() >= 0.9
    if (inside >= 0.95 and (distance > spread).mean() > 0.3) or (
        in_image and (distance > 2 * spread).mean() > 0.3
    ):
        return True
    return None if in_image and (distance > spread).mean() > 0.1 else False


def _pose_length(rows: Rows) -> tuple[int, list[str]]:
    """Return the length of the longer rows if they are poses and else 0, and a note if that is in doubt.

    Raises:
        InputError: Many rows could be either.
    """
    long = rows.count[rows.count > 6]
    length = int(np.median(long)) if len(long) else 0
    chosen = np.flatnonzero(rows.count == length)
    if not length or len(chosen) < 0.8 * len(long):
        return 0, []
    are_poses = _are_poses(rows.columns(1, length - 1, chosen[:: len(chosen) // _SAMPLE + 1]))
    if are_poses is not None:
        return length * are_poses, []
    doubt = (
        f"{rows.files[rows.file_index[chosen[0]]]}, line {rows.line[chosen[0]]}: rows of {length} numbers "
        "could be poses or polygons. For poses, put kpt_shape in the data set's yaml, or give --columns "
        "class,cx,cy,w,h. For polygons, give --box-format points"
    )
    if len(chosen) >= _ENOUGH:
        raise InputError(doubt)
    return 0, [f"{doubt}. They were read as polygons"]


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
    """Read label files, given the classes' names and, if it is known, a pose row's length (0 for none)."""
    rows = read_rows(files)
    count, boxes, layout = rows.count, rows.columns(1, 4), "cxcywh"
    sound = (count == 5) | (count == 6)  # A sixth field is a confidence or a track's id.
    pose_length, notes = _pose_length(rows) if pose_length is None else (pose_length, [])
    shifted = None
    if pose_length:
        sound |= (count == pose_length) | (count == pose_length + 1)
    elif (long := count > 6).any():
        scored = long.sum() > 2 and not (count[long] % 2).any()
        polygons = np.flatnonzero(long & (scored | (count % 2 == 1)))
        if len(polygons):
            boxes, layout = corners(boxes, layout), "points"
            boxes[polygons], sound[polygons] = _polygon_bounds(rows, polygons), True
    if layout != "points" and (six := count == 6).sum() > len(count) / 2 and not pose_length:
        later = np.where(six[:, None], rows.columns(2, 4), boxes)
        if (
            not (boxes[six, 0] % 1 > 0).any()
            and (later[six, 3] % 1 > 0).any()
            and (later[six] <= 2).mean() > 0.9
        ):
            boxes = later  # JDE and FairMOT.
            notes.append("The second number of each row is whole, so it was read as a track's id")
        else:
            shifted = later, "--columns class,-,{box}"
    class_id = rows.columns(0, 1)[:, 0]
    bad_class = (class_id < 0) | (class_id % 1 > 0)
    reading = rows.reading(boxes, layout, 0, sound & ~bad_class)
    reading.skip = {WRONG_FIELDS: ~sound, BAD_CLASS: bad_class}
    reading.normalised, reading.shifted, reading.notes = True, shifted, notes
    if not pose_length and sound.any() and (count[sound] == 9).all():
        reading.quads = rows.columns(1, 8).reshape(-1, 4, 2)
    reading.name_classes(names or {})
    return reading
