"""DOTA: one text file an image; each row has four pixel corners, the class and a difficulty flag."""

from collections.abc import Sequence
from dataclasses import replace

from anchorjax.labels.reading import Reading, corners
from anchorjax.labels.rows import read_rows


def read(files: Sequence[str]) -> Reading:
    """Read label files. Each quadrilateral counts as its bounding rectangle, difficult or not."""
    rows = read_rows(files)
    points = rows.columns(0, 8)
    return replace(
        rows.reading(corners(points, "points"), 8, rows.count >= 9), quads=points.reshape(-1, 4, 2)
    )
