"""Tables with one box a row: CSV of any usual layout, with a header or without."""

from dataclasses import replace

import numpy as np
import polars as pl

from anchorjax.base.errors import InputError
from anchorjax.base.files import HEAD, NotLabelsError, read_bytes, utf8
from anchorjax.labels import columns
from anchorjax.labels.columns import CELL, Columns
from anchorjax.labels.origins import CROWD, DIFFICULT, IGNORED
from anchorjax.labels.paths import IMAGE_SUFFIX
from anchorjax.labels.reading import UNNAMED, WRONG_FIELDS, Reading, corners, is_set, number, split_by_size
from anchorjax.labels.text_table import SURPLUS, read_cells
lazy from anchorjax.labels.box_cells import spread

_SIZE = ("image_width", "image_height")
_TOTAL = r"(?i)^\s*((grand )?totals?|sum|average|mean)\W*$"
_FOOTER = 10  # Totals are looked for in so many last rows.


def no_columns(source: str, names: object) -> NotLabelsError:
    """Return the error for a table that has no box columns."""
    wanted = "xmin, ymin, xmax, ymax; or x, y, w, h; or a bare w, h"
    return NotLabelsError(f"{source} has no box columns ({wanted}): it has {names}. {columns.ADVICE}")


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
    names = names if len(frame) else []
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
    footer = frame.tail(_FOOTER)
    is_total = _matches(footer, ["image"], _TOTAL)
    if {"image", "label"} <= set(
        frame.columns
    ):  # The word may stand in the class's column, or an unused one.
        is_named = _matches(footer, ["label"], r"\S") & ~_matches(footer, ["label"], _TOTAL)
        has_image = _matches(footer, ["image"], r"\S")
        is_total |= ~is_named & ~has_image & has_image.any()
    is_row[-_FOOTER:] &= ~is_total
    return is_box & is_row, is_row


def _image_sizes(values: np.ndarray, boxes: np.ndarray) -> np.ndarray | None:
    """Return the (N, 2) image size that each row gives, unless `width` and `height` are its box's."""
    repeats = (abs(values - (boxes[:, 2:] - boxes[:, :2])) <= 1) & (values > 0) & (boxes[:, :2] > 1)
    return None if repeats.any(axis=1).sum() > len(values) / 2 else values


def _require_box_sizes(reading: Reading, found: Columns) -> None:
    """Raise `InputError` if what was taken for the boxes' width and height behaves like the images'."""
    boxes, images = reading.boxes[:2000], reading.image_index[:2000]
    sizes, places = boxes[:, -2:], boxes[:, :-2]
    if found.layout not in ("xywh", "cxcywh", "wh") or not found.unused or len(boxes) < 4:
        return
    one_each = len(np.unique(np.column_stack([images, sizes]), axis=0)) == len(set(images.tolist()))
    if found.layout == "wh":
        is_images = one_each and "image" in found.roles and len(set(images.tolist())) < len(boxes)
    else:
        is_images = (
            bool((places <= sizes).all()) and len(np.unique(places, axis=0)) > 3 and len(found.unused) > 1
        )
        is_images &= one_each or "image" not in found.roles
    if is_images:
        raise InputError(
            f"{reading.files[0]}: the width and height look like the image's and not the box's, and these "
            f"columns were not understood: {', '.join(found.unused[:20])}. {columns.ADVICE}"
        )


def _with_points(reading: Reading) -> Reading:
    """Return a reading of four corners as their bounds. Vertex AI gives only two of an upright box."""
    points = reading.boxes
    two = np.isnan(points[:, [2, 3, 6, 7]]).all(axis=1)
    boxes = np.where(two[:, None], points[:, [0, 1, 4, 5]], corners(points, "points"))
    if two.all():
        return replace(reading, boxes=boxes, layout="xyxy")
    return replace(reading, boxes=boxes, quads=np.where(two[:, None], np.nan, points).reshape(-1, 4, 2))


def _skips(frame: pl.DataFrame) -> dict[str, np.ndarray]:
    skip = {WRONG_FIELDS: _matches(frame, [SURPLUS], r"\S")}
    for reason, column in ((DIFFICULT, DIFFICULT), (CROWD, CROWD), (IGNORED, "considered")):
        index, flags = _encode(frame, column, "")
        skip[reason] = np.array([number(f) == 0 if reason == IGNORED else is_set(f) for f in flags], bool)[
            index
        ]
    return skip


@np.errstate(all="ignore")
def from_columns(
    frame: pl.DataFrame, found: Columns, source: str, lines: np.ndarray | None = None
) -> Reading:
    """Read a frame whose columns are named by their positions in the table that `found` describes."""
    frame = frame.rename({str(index): role for role, index in found.roles.items()})
    unit, lines = ("row", np.arange(len(frame)) + 1) if lines is None else ("line", lines)
    if found.layout == CELL:
        frame, found, rows = spread(frame, found, source)
        lines = lines[rows]
    box = [str(index) for index in found.box]
    sized = list(_SIZE) if set(_SIZE) <= set(frame.columns) else []
    values = _numbers(frame.select(box + sized), source, found.separator, lines)
    is_box, is_row = _sort_rows(frame, box, values[:, : len(box)])
    if not is_row.all():
        frame, values, lines, is_box = frame.filter(is_row), values[is_row], lines[is_row], is_box[is_row]

    boxes = values[:, : len(box)]
    image_index, image_names = _encode(frame, "image", source)
    sizes = values[:, -2:] if sized else None
    if sized and found.layout in ("xyxy", "points"):
        sizes = _image_sizes(values[:, -2:], corners(boxes, found.layout))
    if sizes is not None:
        image_index, image_names, sizes = split_by_size(image_index, image_names, sizes)
    if not is_box.all():
        frame, boxes, lines, image_index = (
            frame.filter(is_box),
            boxes[is_box],
            lines[is_box],
            image_index[is_box],
        )
    classes = _encode(frame, "label", UNNAMED)
    reading = Reading([source], boxes, lines, image_index, image_names, *classes, sizes, _skips(frame))
    reading.unit, reading.layout = unit, found.layout
    if "area" in frame.columns:
        reading.area = frame["area"].cast(pl.Float64, strict=False).to_numpy()
    if found.guessed and found.roles == {"image": 0, "label": 5}:  # The class may come before the box.
        reading.may_end_with_box("--columns image,class,{box}")
    if "image" not in found.roles and found.layout != "wh":
        reading.notes = [
            f"No image column was found, so a table's boxes count as one image. {columns.ADVICE}"
        ]
    if not sized:
        _require_box_sizes(reading, found)
    return _with_points(reading) if found.layout == "points" else reading


def read(path: str, chosen: Columns | None = None) -> Reading:
    """Read a text table, with the columns that the user has chosen or else those that it shows."""
    data = utf8(read_bytes(path))
    head = data[:HEAD].decode(errors="ignore")
    found = columns.in_text(head, chosen) if chosen else columns.from_text(head)
    if found is None:
        start = repr(head.strip().partition("\n")[0][:120])
        if chosen:
            places = ", ".join(str(index + 1) for index in chosen.box)
            raise NotLabelsError(f"{path} has no row with a box in columns {places}: it starts {start}")
        raise no_columns(path, start)
    frame, lines = read_cells(path, data, found)
    return from_columns(frame, found, path, lines)


def named(names: list[str], chosen: Columns | None, source: str) -> Columns:
    """Return the meaning of the columns of a Parquet file or a data frame."""
    if not (found := chosen or columns.from_names(names)):
        raise no_columns(source, names[:30])
    if found.used[-1] >= len(names):
        raise InputError(f"{source} has {len(names)} columns, and --columns names {found.width}")
    return found


def as_cells(column: pl.Series) -> pl.Series:
    """Return a column of lists or records as text, the way that a CSV holds them, and any other as it is."""
    if not column.dtype.is_nested():
        return column
    text = column.to_frame("_").to_struct().struct.json_encode()
    return text.str.strip_prefix('{"_":').str.strip_suffix("}").alias(column.name)
