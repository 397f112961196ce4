"""VisDrone: one text file an image, with rows of left, top, width, height, score, category and two more."""

from collections.abc import Sequence

import numpy as np

from anchorjax.labels.origins import IGNORED
from anchorjax.labels.reading import Reading, corners
from anchorjax.labels.rows import read_rows

_NAMES = "ignored pedestrian people bicycle car van truck tricycle awning-tricycle bus motor others"


def read(files: Sequence[str]) -> Reading:
    """Read label files, leaving out rows of score 0, ignored regions and "others"."""
    rows = read_rows(files)
    reading = rows.reading(corners(rows.columns(0, 4), "xywh"), 5, rows.count == 8)
    score, category = rows.columns(4, 2).T
    reading.skip[IGNORED] = (score == 0) | np.isin(category, (0, 11))
    reading.name_classes(dict(enumerate(_NAMES.split())))
    return reading
