"""KITTI: one text file an image; each row has the type, three fields, pixel corners, and the 3D box."""

from collections.abc import Sequence

import numpy as np

from anchorjax.labels.origins import IGNORED
from anchorjax.labels.reading import Reading
from anchorjax.labels.rows import read_rows


def read(files: Sequence[str]) -> Reading:
    """Read label files, leaving out `DontCare` regions. A sixteenth field is a score."""
    rows = read_rows(files)
    reading = rows.reading(rows.columns(4, 4), 0, np.isin(rows.count, (15, 16)))
    ignored = [index for index, name in enumerate(reading.class_names) if name.lower() == "dontcare"]
    reading.skip[IGNORED] = np.isin(reading.class_index, ignored)
    return reading
