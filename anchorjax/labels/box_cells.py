"""Spread boxes that a table keeps in one cell over columns of their own, one box a row."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from anchorjax.base.files import NotLabelsError
from anchorjax.labels.columns import Columns, from_names
from anchorjax.labels.reading import UNSTATED

_BOX = "box"
_ROW = "row"
_EMPTY = r"(?i)^\W*(no.?box(es)?|none|null|nan)?\W*$"
_BROKEN = "nan"  # What marks a row as meant for a box, though none can be read.


def _one_a_row(frame: pl.DataFrame, boxes: pl.Expr) -> pl.DataFrame:
    """Return a row for each of a cell's boxes, and one for a cell that has none. Listed classes follow."""
    frame = frame.with_columns(boxes.alias(_BOX)).explode(_BOX, empty_as_null=True)
    if "label" in frame.columns and frame["label"].cast(pl.String).str.starts_with("[").any():
        names = pl.col("label").str.strip_chars("[]").str.split(",")
        name = names.list.get(pl.int_range(pl.len()).over(_ROW), null_on_oob=True)
        return frame.with_columns(name.str.strip_chars(" '\""))
    return frame


def _from_lists(frame: pl.DataFrame, cell: pl.Series) -> tuple[pl.DataFrame, list[pl.Expr]]:
    """Read cells such as `[1, 2, 3, 4]`, `[[1, 2, 3, 4], [5, 6, 7, 8]]` or `1 2 3 4;5 6 7 8`."""
    if cell.str.contains("np.", literal=True).any():  # NumPy writes np.float32(1.5).
        cell = cell.str.replace_all(r"np\.\w+\(([^)]*)\)", "$1")
    frame = _one_a_row(frame, pl.lit(cell).str.extract_all(r"[^\[\]();\d]*\d[^\[\]();]*"))
    fields = (
        frame[_BOX]
        .str.replace_many([",", "'", '"', "\n"], [" "] * 4)
        .str.split(" ")
        .list.filter(pl.element() != "")
    )
    sides = [fields.list.get(at, null_on_oob=True) for at in range(4)]
    return frame, [pl.when(fields.list.len() != 4).then(pl.lit(_BROKEN)).otherwise(side) for side in sides]


def _value(key: str) -> pl.Expr:
    return pl.col(_BOX).str.extract(rf"""['"]{key}['"]\s*:\s*['"]?([^,'"}}]*)""")


def spread(frame: pl.DataFrame, found: Columns, source: str) -> tuple[pl.DataFrame, Columns, np.ndarray]:
    """Return the frame with box columns, what they mean, and the old row of each new one.

    The cells are JSON or Python's own spelling. They are only matched with patterns, and never run.
    """
    cell = frame[str(found.box[0])].cast(pl.String)
    frame = frame.drop(cell.name).with_row_index(_ROW)
    keyed = cell.filter(cell.str.contains(r"\{.*:"))
    if len(keyed):
        keys = re.findall(r"""['"]([\w -]+)['"]\s*:""", keyed[0].partition("}")[0])
        if not (inner := from_names(keys)) or len(inner.box) < 4:
            raise NotLabelsError(
                f"{source} has cells whose keys name no box: {', '.join(keys[:20])}. They need keys such as "
                "x, y, width, height"
            )
        frame = _one_a_row(frame, pl.lit(cell).str.extract_all(r"\{(?:[^{}]|\{[^{}]*\})+\}?"))
        broken = pl.when(pl.col(_BOX).is_not_null()).then(pl.lit(_BROKEN))
        sides, layout = [_value(keys[at]).fill_null(broken) for at in inner.box], inner.layout
        frame = frame.with_columns(
            _value(keys[at]).alias(role) for role, at in inner.roles.items() if role != "image"
        )
    else:
        (frame, sides), layout = _from_lists(frame, cell), UNSTATED
    box = tuple(range(found.width, found.width + len(sides)))
    # Other text in a cell is no box. It stays, so that it is reported if its row names an image.
    text = cell.str.replace(_EMPTY, "").replace("", None).gather(frame[_ROW])
    sides[0] = pl.when(pl.col(_BOX).is_null()).then(text).otherwise(sides[0])
    frame = frame.with_columns(side.alias(str(at)) for at, side in zip(box, sides, strict=True))
    return frame, replace(found, layout=layout, box=box), frame[_ROW].to_numpy()
