"""DOTA: one text file an image; each row has four pixel corners, the class and a difficulty flag."""

from collections.abc import Sequence

import numpy as np

from anchorjax.labels.reading import Reading
from anchorjax.labels.rows import read_rows


def read(files: Sequence[str]) -> Reading:
    """Read label files. Each quadrilateral counts as its bounding rectangle, difficult or not."""
    rows = read_rows(files)
    points = rows.columns(0, 8).reshape(-1, 4, 2)
    return rows.reading(np.hstack([points.min(axis=1), points.max(axis=1)]), 8, rows.count >= 9)
