"""DOTA: one text file an image; each row has four pixel corners, the class and a difficulty flag."""

from collections.abc import Sequence

from anchorjax.labels.reading import Reading, corners
from anchorjax.labels.rows import read_rows


def read(files: Sequence[str]) -> Reading:
    """Read label files. Each quadrilateral counts as its bounding rectangle, difficult or not."""
    rows = read_rows(files)
    return rows.reading(corners(rows.columns(0, 8), "points"), 8, rows.count >= 9)
