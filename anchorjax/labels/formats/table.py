"""Tables with one box a row: CSV of any usual layout, with a header or without, and data frames."""

import re
from typing import Any

import numpy as np
import polars as pl

from anchorjax.base.errors import InputError
from anchorjax.base.files import HEAD, NotLabelsError, corrupt, read_bytes, utf8
from anchorjax.labels import columns
from anchorjax.labels.columns import Columns
from anchorjax.labels.origins import CROWD, DIFFICULT
from anchorjax.labels.paths import IMAGE_SUFFIX
from anchorjax.labels.reading import UNNAMED, WRONG_FIELDS, Reading, corners, is_set, split_by_size

_SIZE = ("image_width", "image_height")
_FOOTER = 10  # Totals are looked for in so many last rows.
_SURPLUS = "surplus"  # The column after the last, which is empty in a sound row.


def no_columns(source: str, names: object) -> NotLabelsError:
    """Return the error for a table that has no box columns."""
    wanted = "xmin, ymin, xmax, ymax; or x, y, w, h; or a bare w, h"
    return NotLabelsError(f"{source} has no box columns ({wanted}): it has {names}")


def _respelled(cells: pl.Series, source: str, separator: str, lines: np.ndarray) -> pl.Series:
    """Return text as numbers, whichever of the point and the comma is its decimal mark."""
    cells = (
        cells.str.normalize("NFKC")
        .str.replace_all(r"""[\s'’"=]|px$""", "")
        .str.replace("−", "-", literal=True)
    )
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


def _encode(frame: pl.DataFrame, column: str, blank: str) -> tuple[np.ndarray, list[str]]:
    """Return each cell's index, and the distinct cells in order of first use. The column may be absent."""
    if column not in frame.columns:
        return np.zeros(len(frame), np.int64), [blank]
    runs = frame[column].cast(pl.String).rle().struct  # An image's rows mostly come together.
    text = runs.field("value").str.strip_chars().fill_null("")
    names = text.unique(maintain_order=True)
    index = text.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    return index.repeat(runs.field("len").to_numpy()), [name or blank for name in names.to_list()]


def _matches(frame: pl.DataFrame, names: list[str], pattern: str) -> np.ndarray:
    """Return the rows in which one of the named columns that the frame has matches a pattern."""
    found = [frame[name].cast(pl.String).str.contains(pattern) for name in names if name in frame.columns]
    return np.any([np.zeros(len(frame), bool), *(each.fill_null(False).to_numpy() for each in found)], axis=0)


def _sort_rows(frame: pl.DataFrame, box: list[str], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows are meant as boxes, and which as boxes or as images that have none.

    The rest are blank, or hold units, a repeated header, a footnote or a spreadsheet's totals.
    """
    is_box = ~np.isnan(values).all(axis=1)
    is_row = is_box.copy()
    others = frame.filter(~is_box)
    is_image = _matches(others, ["image"], rf"(?i){IMAGE_SUFFIX}\s*$")
    is_box[~is_row] = _matches(others, box, r"(?i)^\W*(\d|nan)") | (is_image & _matches(others, box, r"\S"))
    is_row[~is_row] = is_image
    is_row |= is_box
    is_total = _matches(frame.tail(_FOOTER), ["image"], r"(?i)^\s*((grand )?totals?|sum|average|mean)\W*$")
    is_row[-_FOOTER:] &= ~is_total
    return is_box & is_row, is_row


def _image_sizes(values: np.ndarray, boxes: np.ndarray) -> np.ndarray | None:
    """Return the (N, 2) image size that each row gives, unless `width` and `height` are its box's."""
    repeats = (abs(values - (boxes[:, 2:] - boxes[:, :2])) <= 1) & (values > 0) & (boxes[:, :2] > 1)
    return None if repeats.any(axis=1).sum() > len(values) / 2 else values


@np.errstate(all="ignore")
def from_columns(frame: pl.DataFrame, found: Columns, source: str, unit: str = "row") -> Reading:
    """Read a frame whose columns are named by their positions in the table that `found` describes."""
    frame = frame.rename({str(index): role for role, index in found.roles.items()})
    box = [str(index) for index in found.box]
    sized = list(_SIZE) if set(_SIZE) <= set(frame.columns) else []
    lines = np.arange(len(frame)) + found.skip_lines + 1
    values = _numbers(frame.select(box + sized), source, found.separator, lines)
    is_box, is_row = _sort_rows(frame, box, values[:, : len(box)])
    if not is_row.all():
        frame, values, lines, is_box = frame.filter(is_row), values[is_row], lines[is_row], is_box[is_row]

    boxes = corners(values[:, : len(box)], found.layout)
    image_index, image_names = _encode(frame, "image", source)
    if (sizes := _image_sizes(values[:, -2:], boxes) if sized else None) is not None:
        image_index, image_names, sizes = split_by_size(image_index, image_names, sizes)
    if not is_box.all():
        frame, boxes, lines, image_index = (
            frame.filter(is_box),
            boxes[is_box],
            lines[is_box],
            image_index[is_box],
        )
    skip = {WRONG_FIELDS: _matches(frame, [_SURPLUS], r"\S")}
    for reason in (DIFFICULT, CROWD):
        index, flags = _encode(frame, reason, "")
        skip[reason] = np.array([is_set(flag) for flag in flags], bool)[index]
    classes = _encode(frame, "label", UNNAMED)
    return Reading([source], boxes, lines, image_index, image_names, *classes, sizes, skip, unit=unit)


def _body(data: bytes, found: Columns) -> memoryview:
    """Return the rows under a table's title and header, spelled as Polars takes them."""
    separator = found.separator.encode()
    if b"\n" not in data[:HEAD]:
        data = data.replace(b"\r", b"\n")
    if separator == b" ":
        data = re.sub(rb"(?m)^[ \t]+|(?<=[ \t])[ \t]+", b"", data).replace(b"\t", b" ")
    elif separator + b' "' in data[:HEAD]:
        data = data.replace(separator + b' "', separator + b'"')
    if b"\r\r\n" in data[:HEAD]:  # Python's csv module writes this on Windows.
        data = data.replace(b"\r\r\n", b"\n\n")
    start = 0
    for _ in range(found.skip_lines):
        start = data.find(b"\n", start) + 1 or len(data)
    return memoryview(data)[start:]


def read(path: str) -> Reading:
    """Read a text table."""
    data = utf8(read_bytes(path))
    head = data[:HEAD].decode(errors="ignore")
    found = columns.from_text(head)
    if found is None:
        raise no_columns(path, repr(head.strip().partition("\n")[0][:120]))
    header = found.separator.join([*map(str, range(found.width)), _SURPLUS])
    data = b"\n".join([header.encode(), _body(data, found)])
    # A quote that opens no cell is an inch mark.
    is_quoted = b'"' in data and (b'\n"' in data or f'{found.separator}"'.encode() in data)
    try:
        frame = pl.read_csv(
            data,
            separator=found.separator,
            columns=[*map(str, found.used), _SURPLUS],
            quote_char='"' if is_quoted else None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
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
        used = pl.DataFrame({str(index): series(index) for index in found.used})
        return from_columns(used, found, "the data frame")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the data frame's columns must hold numbers or text: {error}") from None
