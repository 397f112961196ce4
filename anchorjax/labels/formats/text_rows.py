"""Text files with one row for each box and one file for each image, other than YOLO's."""

from collections.abc import Sequence

import numpy as np

from anchorjax.labels.columns import Columns, from_option
from anchorjax.labels.origins import DIFFICULT, IGNORED
from anchorjax.labels.reading import Reading
from anchorjax.labels.rows import read_rows

_VISDRONE = "ignored pedestrian people bicycle car van truck tricycle awning-tricycle bus motor others"


def kitti(files: Sequence[str]) -> Reading:
    """Read KITTI's rows, leaving out `DontCare` regions. A sixteenth field is a score."""
    rows = read_rows(files)
    reading = rows.described(from_option("class,-,-,-,x1,y1,x2,y2"), np.isin(rows.count, (15, 16)))
    ignored = [index for index, name in enumerate(reading.class_names) if name.lower() == "dontcare"]
    reading.skip[IGNORED] = np.isin(reading.class_index, ignored)
    return reading


def visdrone(files: Sequence[str]) -> Reading:
    """Read VisDrone's rows, leaving out those of score 0, ignored regions and "others"."""
    rows = read_rows(files)
    reading = rows.described(from_option("x,y,w,h,-,class"), rows.count == 8)
    score, category = rows.columns(4, 2).T
    reading.skip[IGNORED] = (score == 0) | np.isin(category, (0, 11))
    reading.name_classes(dict(enumerate(_VISDRONE.split())))
    return reading


def dota(files: Sequence[str]) -> Reading:
    """Read DOTA's and ICDAR's rows. Difficult boxes count, but not the text that ICDAR marks `###`."""
    rows = read_rows(files)
    reading = rows.described(from_option("x1,y1,x2,y2,x3,y3,x4,y4,class"), rows.count >= 9)
    reading.skip[IGNORED] = rows.end_with("###")
    return reading


def read(files: Sequence[str], columns: Columns | None = None) -> Reading:
    """Read rows with the columns given, or else a class name and corners, and perhaps a score or a flag."""
    rows = read_rows(files)
    if columns:
        return rows.described(columns, rows.count > max(columns.used))
    reading = rows.described(from_option("class,x1,y1,x2,y2"), np.isin(rows.count, (5, 6)))
    reading.skip[DIFFICULT] = rows.end_with("difficult")
    if (rows.count == 6).all() and not reading.skip[DIFFICULT].any():
        reading.shifted = rows.columns(2, 4), "--columns class,-,{box}"
    return reading
