"""Tell what the columns of a table of boxes mean, from their names or from a first row."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import isnan

from anchorjax.labels.reading import number

_WIDTH, _HEIGHT = "bboxwidth boxwidth bboxw boxw w width", "bboxheight boxheight bboxh boxh h height"
_LEFT, _TOP = "xmin minx left xtl", "ymin miny top ytl"
_RIGHT, _BOTTOM = "xmax maxx right xbr x2", "ymax maxy bottom ybr y2"
_CENTRE_X, _CENTRE_Y = "cx xc xcenter centerx xcentre centrex", "cy yc ycenter centery ycentre centrey"
# Each layout's columns, and each column's names, the likeliest first.
_LAYOUTS: list[tuple[str, Sequence[str]]] = [
    ("points", ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")),
    ("xyxy", ("x0", "y0", "x1", "y1")),
    ("xyxy", (f"{_LEFT} x1", f"{_TOP} y1", _RIGHT, _BOTTOM)),
    ("cxcywh", (_CENTRE_X, _CENTRE_Y, _WIDTH, _HEIGHT)),
    ("xywh", (f"{_LEFT} x x1 x0", f"{_TOP} y y1 y0", _WIDTH, _HEIGHT)),
    ("wh", (_WIDTH, _HEIGHT)),
]
_ROLES = {
    "image": "filename imagepath imagename imagefile image imageid imgpath imgname img filepath file path",
    "label": "classname labelname categoryname class label category classid categoryid cls type name",
    "image_width": "imagewidth imgwidth imagew imgw width",
    "image_height": "imageheight imgheight imageh imgh height",
    "difficult": "difficult",
    "crowd": "iscrowd isgroupof",
}
_SEPARATORS = ",;\t| "
_MOST_TITLE_LINES = 50


@dataclass(frozen=True)
class Columns:
    """Where a table keeps what.

    Attributes:
        layout: How the box columns describe a box.
        box: The box columns' positions, in the layout's order.
        roles: The positions of the other columns that are understood.
        width: How many columns there are.
        skip_lines: How many lines of a text file come before the first row.
    """

    layout: str
    box: tuple[int, ...]
    roles: dict[str, int]
    width: int
    separator: str = ","
    skip_lines: int = 0

    @property
    def used(self) -> list[int]:
        """The positions of the columns that are understood."""
        return sorted({*self.box, *self.roles.values()})


def from_names(header: Sequence[str]) -> Columns | None:
    """Return the meaning of columns with these names, or None if they hold no box."""
    names = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name[:100].lower()) for name in header]
    at = {name: index for index, name in reversed(list(enumerate(names)))}
    at = {re.sub("^b?box|px$", "", name): index for name, index in at.items()} | at

    def find(aliases: str, taken: Sequence[int | None] = ()) -> int | None:
        return next((at[name] for name in aliases.split() if name in at and at[name] not in taken), None)

    for layout, columns in _LAYOUTS:
        box = tuple(index for aliases in columns if (index := find(aliases)) is not None)
        if len(box) < len(columns):
            continue
        if layout in ("xywh", "wh") and find(f"{_RIGHT} {_BOTTOM}") is not None:
            return None  # A corner's column is missing, and the width and height may be the image's.
        roles = {role: index for role, aliases in _ROLES.items() if (index := find(aliases, box)) is not None}
        # Beside other columns, a plain width and height are as likely to be the image's.
        others = {
            name for index, name in enumerate(names) if name and index not in (*box, roles.get("label"))
        }
        if layout == "wh" and others and names[box[0]] == "width" and "image_width" not in roles:
            return None
        return Columns(layout, box, roles, len(names))
    return None


def _from_row(fields: Sequence[str]) -> Columns | None:
    """Return the meaning of a table with no header: keras-retinanet's, SKU-110K's, or bare sizes."""
    kinds = "".join("-" if not field.strip() else "t" if isnan(number(field)) else "9" for field in fields)
    if re.fullmatch("99-*", kinds):
        return Columns("wh", (0, 1), {}, 2)
    if re.fullmatch("t9999[t9]-*", kinds) or (kinds == "t-----" and "." in fields[0]):
        return Columns("xyxy", (1, 2, 3, 4), {"image": 0, "label": 5}, 6)
    if re.fullmatch("t9999t99-*", kinds) and re.search(r"\.[a-zA-Z]", fields[0]):
        return Columns("xyxy", (1, 2, 3, 4), {"image": 0, "label": 5, "image_width": 6, "image_height": 7}, 8)
    return None


def _fields(line: str, separator: str) -> list[str]:
    if separator == " " or separator not in line:
        return line.split() if separator == " " else [line]
    return next(csv.reader([line[:20_000].replace("\0", "")], delimiter=separator, skipinitialspace=True), [])


def _with_header(lines: dict[int, str]) -> Columns | None:
    headers = [
        replace(found, separator=separator, skip_lines=index + 1)
        for index, line in lines.items()
        if not re.match(r"[\d\s.,;-]*$", line)
        for separator in _SEPARATORS
        if separator in line and (found := from_names(_fields(line, separator)))
    ]
    return min(headers, key=lambda found: found.layout == "wh", default=None)  # A title may say "width".


def _without_header(lines: dict[int, str], separator: str) -> Columns | None:
    rows = {index: _fields(line, separator) for index, line in lines.items()}
    known = [found for found in map(_from_row, rows.values()) if found]
    if not known or (separator == " " and known[0].layout != "wh"):
        return None
    width = known[0].width
    full = [
        index
        for index, row in rows.items()
        if len(row) >= width and (2 * sum(map(bool, row[:width])) > width or _from_row(row))
    ]
    first = next((index for index in full if len(rows[index]) == width or _from_row(rows[index])), full[0])
    if separator != " " and all(field and isnan(number(field)) for field in rows[first][:width]):
        return None  # Columns with other names may have another order: they are not guessed at.
    if 2 * len(known) <= sum(index >= first for index in rows):
        return None
    return replace(known[0], separator=separator, skip_lines=first)


def from_text(head: str) -> Columns | None:
    """Return the meaning of the columns of a text table that starts with `head`, or None if it is none."""
    numbered = enumerate(re.split("\r\n|\r|\n", head))
    lines = dict(islice((pair for pair in numbered if pair[1].strip(_SEPARATORS)), _MOST_TITLE_LINES))
    bare = (_without_header(lines, separator) for separator in ";\t|, ")
    return _with_header(lines) or next(filter(None, bare), None)
