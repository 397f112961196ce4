"""Tell what the columns of a table of boxes mean, from their names or from a first row."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from anchorjax.labels.reading import number

_WIDTH, _HEIGHT = "bboxwidth boxwidth bboxw boxw w width", "bboxheight boxheight bboxh boxh h height"
_LEFT, _TOP = "xmin minx left xtl", "ymin miny top ytl"
# Each layout's columns, and each column's names, the likeliest first.
_LAYOUTS = (
    ("xyxy", ("x0", "y0", "x1", "y1")),
    ("xyxy", (f"{_LEFT} x1", f"{_TOP} y1", "xmax maxx right xbr x2", "ymax maxy bottom ybr y2")),
    (
        "cxcywh",
        ("cx xc xcenter centerx xcentre centrex", "cy yc ycenter centery ycentre centrey", _WIDTH, _HEIGHT),
    ),
    ("xywh", (f"{_LEFT} x x1 x0", f"{_TOP} y y1 y0", _WIDTH, _HEIGHT)),
    ("wh", (_WIDTH, _HEIGHT)),
)
_ROLES = {
    "image": "filename imagepath imagename imagefile image imageid imgpath imgname img filepath file path frame",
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


def from_names(header: Sequence[str]) -> Columns | None:
    """Return the meaning of columns with these names, or None if they hold no box."""
    names = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.lower()) for name in header]
    at = {name: index for index, name in reversed(list(enumerate(names)))}
    at = {re.sub("^b?box|px$", "", name): index for name, index in at.items()} | at

    def find(aliases: str, taken: Sequence[int | None] = ()) -> int | None:
        return next((at[name] for name in aliases.split() if name in at and at[name] not in taken), None)

    layouts = _LAYOUTS
    if "x4" in at:
        layouts = (("points", tuple(f"{axis}{corner}" for corner in "1234" for axis in "xy")), *layouts)
    for layout, columns in layouts:
        box = tuple(index for aliases in columns if (index := find(aliases)) is not None)
        if len(box) < len(columns):
            continue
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
    kinds = "".join(
        "-" if not field.strip() else "t" if number(field) != number(field) else "9" for field in fields
    )
    if re.fullmatch("99-*", kinds):
        return Columns("wh", (0, 1), {}, 2)
    if re.fullmatch("t9999[t9]-*|t-----", kinds):
        return Columns("xyxy", (1, 2, 3, 4), {"image": 0, "label": 5}, 6)
    if re.fullmatch("t9999t99-*", kinds) and re.search(r"\.[a-zA-Z]", fields[0]):
        return Columns("xyxy", (1, 2, 3, 4), {"image": 0, "label": 5, "image_width": 6, "image_height": 7}, 8)
    return None


def _fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return next(csv.reader([line[:20_000].replace("\0", "")], delimiter=separator, skipinitialspace=True), [])


def from_text(head: str) -> Columns | None:
    """Return the meaning of the columns of a text table that starts with `head`, or None if it is none."""
    lines = [
        (index, line) for index, line in enumerate(re.split("\r\n|\r|\n", head)) if line.strip(_SEPARATORS)
    ]
    lines = lines[:_MOST_TITLE_LINES]
    for index, line in lines:
        for separator in _SEPARATORS:
            if separator in line and (found := from_names(_fields(line, separator))):
                return replace(found, separator=separator, skip_lines=index + 1)
    for separator in ";\t|, ":
        rows = [(index, _from_row(_fields(line, separator))) for index, line in lines]
        known = [(index, found) for index, found in rows if found]
        if not known or (separator == " " and known[0][1].layout != "wh"):
            continue
        first, found = known[0]
        # Columns with other names may have another order: they are not guessed at.
        headed = any(
            len(_fields(line, separator)) == found.width
            and not re.search(r"\d", line)
            and _fields(line, separator)[1]
            for index, line in lines
            if index < first
        )
        if not headed and 2 * len(known) > sum(index >= first for index, _ in rows):
            return replace(found, separator=separator, skip_lines=first)
    return None
