"""Tables with one box a row: CSV of any usual layout, with a header or without, and data frames."""

import re
from typing import Any

import numpy as np
import polars as pl

from anchorjax.errors import InputError
from anchorjax.labels import columns
from anchorjax.labels.columns import Columns
from anchorjax.labels.documents import corrupt
from anchorjax.labels.files import HEAD, NotLabelsError, read_bytes, utf8
from anchorjax.labels.origins import CROWD, DIFFICULT
from anchorjax.labels.reading import UNNAMED, WRONG_FIELDS, Reading, corners, is_set, split_by_size

_SURPLUS = "surplus"  # The column after the last, which is empty in a sound row.


def no_columns(source: str, names: object) -> NotLabelsError:
    """Return the error for a table that has no box columns."""
    return NotLabelsError(
        f"{source} has no box columns, such as xmin, ymin, xmax, ymax or x, y, w, h or a bare w, h; it has {names}"
    )


def _respelled(cells: pl.Series, source: str, separator: str, lines: np.ndarray) -> pl.Series:
    """Return text as numbers, whichever of the point and the comma is its decimal mark."""
    cells = cells.str.replace_all(r"""[\s'’"=]|px$""", "").str.replace("−", "-", literal=True)
    grouping = {}
    for mark in ",.":
        marked = cells.filter(cells.str.contains(mark, literal=True) & cells.str.contains(r"^[-+]?[\d.,]+$"))
        if len(marked):
            grouping[mark] = marked.str.contains(rf"^[-+]?[1-9]\d?[{mark}]\d{{3}}([.,]\d+)?$").all()
    for mark in [mark for mark, groups in grouping.items() if groups]:
        if len(grouping) == 2 and not all(grouping.values()):
            cells = cells.str.replace_all(mark, "", literal=True)
        elif cells.str.contains(r"^[1-9]\d+$").any() and (mark == "," or separator == ";"):
            at = cells.str.contains(mark, literal=True).arg_true()[0]
            raise InputError(
                f"{source}, line {lines[at % len(lines)]}: {cells[at]!r} may have a thousands separator or a "
                "decimal mark. Save the table without thousands separators"
            )
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _numbers(frame: pl.DataFrame, source: str, separator: str, lines: np.ndarray) -> np.ndarray:
    values = frame.select(pl.all().cast(pl.Float64, strict=False))
    if separator == ";" or values.null_count().row(0) != frame.null_count().row(0):
        cells = pl.concat([column.cast(pl.String) for column in frame])
        return _respelled(cells, source, separator, lines).to_numpy().reshape(frame.width, -1).T
    return values.to_numpy()


def _encode(column: pl.Series, blank: str) -> tuple[np.ndarray, list[str]]:
    """Return each cell's index, and the distinct cells in order of first use."""
    text = column.cast(pl.String).str.strip_chars().fill_null("")
    names = text.unique(maintain_order=True)
    index = text.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    return index, [name or blank for name in names.to_list()]


def from_columns(frame: pl.DataFrame, found: Columns, source: str, unit: str = "row") -> Reading:
    """Read a frame whose columns are named by their positions in the table that `found` describes."""
    box = [str(index) for index in found.box]
    role = {name: str(index) for name, index in found.roles.items()}
    lines = np.arange(len(frame)) + found.skip_lines + 1

    def blank(*names: str) -> np.ndarray:
        cells = pl.col(names).cast(pl.String).str.strip_chars()
        return frame.select(pl.all_horizontal(cells.is_null() | (cells == ""))).to_series().to_numpy()

    def encoded(name: str, default: str) -> tuple[np.ndarray, list[str]]:
        return _encode(frame[role[name]], default) if name in role else (np.zeros(len(frame), int), [default])

    sized = [role[name] for name in ("image_width", "image_height") if name in role]
    values = _numbers(frame.select(box + sized), source, found.separator, lines)
    numeric = ~np.isnan(values[:, : len(box)]).all(axis=1)
    is_box = numeric
    if not numeric.all():  # A row may be blank, or name an image that has no box.
        is_box = ~blank(*box)
        is_row = is_box | (~blank(role["image"]) if "image" in role else False)
        frame, values, lines, is_box = frame.filter(is_row), values[is_row], lines[is_row], is_box[is_row]

    image_index, image_names = encoded("image", source)
    sizes = None
    if len(sized) == 2:
        image_index, image_names, sizes = split_by_size(image_index, image_names, values[:, -2:])
    skip = {WRONG_FIELDS: ~blank(_SURPLUS)} if _SURPLUS in frame.columns else {}
    for reason in (DIFFICULT, CROWD):
        index, flags = encoded(reason, "")
        skip[reason] = np.array([is_set(flag) for flag in flags], bool)[index]
    if not is_box.all():
        frame, values, lines, image_index = (
            frame.filter(is_box),
            values[is_box],
            lines[is_box],
            image_index[is_box],
        )
        skip = {reason: mask[is_box] for reason, mask in skip.items()}
    boxes = values[:, : len(box)]
    if found.layout == "points":
        boxes = np.hstack([extreme(boxes.reshape(-1, 4, 2), axis=1) for extreme in (np.min, np.max)])
    else:
        boxes = corners(boxes, found.layout)
    classes = encoded("label", UNNAMED)
    return Reading([source], boxes, lines, image_index, image_names, *classes, sizes, skip, unit=unit)


def read(path: str) -> Reading:
    """Read a text table."""
    data = utf8(read_bytes(path))
    head = data[:HEAD].decode(errors="ignore")
    found = columns.from_text(head)
    if found is None:
        raise no_columns(path, repr(head.strip().partition("\n")[0][:120]))
    if b"\r" in data and b"\n" not in data[:HEAD]:
        data = data.replace(b"\r", b"\n")
    if found.separator == " ":
        data = re.sub(rb"(?m)^[ \t]+|(?<=[ \t])[ \t]+", b"", data).replace(b"\t", b" ")
    elif f'{found.separator} "' in head:
        data = data.replace(f'{found.separator} "'.encode(), f'{found.separator}"'.encode())
    *_, body = data.split(b"\n", found.skip_lines)
    if data.count(b"\n", 0, HEAD) < found.skip_lines:
        body = b""
    names = [*map(str, range(found.width)), _SURPLUS]
    used = [str(index) for index in (*found.box, *found.roles.values())]
    data = f"{found.separator.join(names)}\n".encode() + body
    del body
    try:
        frame = pl.read_csv(
            data,
            separator=found.separator,
            columns=[*used, _SURPLUS],
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise corrupt(path, error) from None
    return from_columns(frame, found, path, "line")


def read_frame(frame: Any) -> Reading:
    """Read a pandas or Polars data frame."""
    if not hasattr(frame, "columns"):
        raise InputError(f"expected a pandas or Polars data frame; got {type(frame).__name__}")
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    names = list(frame.columns)
    found = columns.from_names(list(map(str, names)))
    if found is None:
        raise no_columns("the data frame", names[:30])

    def series(index: int) -> pl.Series:
        if isinstance(frame, pl.DataFrame):
            return frame.to_series(index)
        values = frame.iloc[:, index].to_numpy()  # Not `pl.from_pandas`, which needs PyArrow.
        if values.dtype.kind in "biuf":
            return pl.Series(values, nan_to_null=True)
        missing = frame.iloc[:, index].isna().tolist()
        return pl.Series(
            [None if gap else str(cell) for cell, gap in zip(values, missing, strict=True)], dtype=pl.String
        )

    try:
        used = pl.DataFrame({str(index): series(index) for index in (*found.box, *found.roles.values())})
        return from_columns(used, found, "the data frame")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the data frame's columns must hold numbers or text: {error}") from None
