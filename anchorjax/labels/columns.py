"""Tell what the columns of a table of boxes mean, from their names or from a first row."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, tee
from math import isnan
from statistics import median_low

from anchorjax.base.errors import InputError
from anchorjax.labels.paths import IMAGE_SUFFIX
from anchorjax.labels.reading import number

ADVICE = "--columns names the columns in order, such as image,-,x,y,w,h"
CELL = "cell"  # The layout of a table that keeps a whole box, or several, in one cell.
_WIDTH = "bboxwidth boxwidth bboxw boxw bw objw objwidth objectwidth w width"
_HEIGHT = "bboxheight boxheight bboxh boxh bh objh objheight objectheight h height"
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
    (
        CELL,
        ("bbox bboxes box boxes boundingbox boundingboxes boxesstring annotations annotation coordinates",),
    ),
    ("wh", (_WIDTH, _HEIGHT)),
]
_ROLES = {
    "image": "filename imagepath imagename imagefile image imageid imgpath imgname img filepath file path "
    "imageindex frame frameid patientid",
    "label": "classname labelname categoryname class label category classid categoryid cls type name "
    "labels classes findinglabel",
    "image_width": "imagewidth imgwidth imagew imgw originalwidth framewidth width w",
    "image_height": "imageheight imgheight imageh imgh originalheight frameheight height h",
    "difficult": "difficult",
    "crowd": "iscrowd isgroupof",
    "considered": "considered",
    "area": "area bboxarea",
}
_UNUSED = ("-", "id", "track", "score", "conf", "confidence")  # Names that `--columns` passes over.
# Tables with no header, by their fields: i is an image's file, t other text, 9 a number, and - nothing.
_KNOWN_ROWS = {
    "99-*": "w,h",
    "[it]9999[it9]-*|i-----": "image,x1,y1,x2,y2,class",  # keras-retinanet
    "[t9]9999i99-*": "class,x,y,w,h,image,image_width,image_height",  # makesense
    "i9999t99-*": "image,x1,y1,x2,y2,class,image_width,image_height",  # SKU-110K
    "[t-]i[t9-]99(99|--)99(99|--|$)-*": "-,image,class,x1,y1,x2,y2,x3,y3,x4,y4",  # Vertex AI
    "i[t9-]99(99|--)99(99|--|$)-*": "image,class,x1,y1,x2,y2,x3,y3,x4,y4",
    "[t-]i[t9]9999-*": "-,image,class,x1,y1,x2,y2",
}
_SEPARATORS = ",;\t| "
_BY_RARITY = ";\t|, "  # A comma or a blank may be a part of a field.
_MOST_TITLE_LINES = 50
# A line, with the lines after it that a short quoted cell runs into.
_ROW = re.compile(r"""((?:[^\n"]++|(?<![^\n,;\t|])"(?:[^"]|""){0,300}+"(?![^\n,;\t|])|")*+)\n?""")


@dataclass(frozen=True)
class Columns:
    """Where a table keeps what.

    Attributes:
        layout: How the box columns describe a box.
        box: The box columns' positions, in the layout's order.
        roles: The positions of the other columns that are understood.
        width: How many columns there are.
        skip_lines: How many lines of a text file come before the first row.
        unused: The names of the columns that are not understood.
        guessed: Whether the meaning comes from the fields alone, with no header and no `--columns`.
    """

    layout: str
    box: tuple[int, ...]
    roles: dict[str, int]
    width: int
    separator: str = ","
    skip_lines: int = 0
    unused: tuple[str, ...] = ()
    guessed: bool = False

    @property
    def used(self) -> list[int]:
        """The positions of the columns that are understood."""
        return sorted({*self.box, *self.roles.values()})

    @property
    def is_of_one_image(self) -> bool:
        """Whether the rows say nothing of their image, as those in a file for each image do."""
        return len(self.box) >= 4 and not {"image", "image_width"} & set(self.roles)


def from_names(header: Sequence[str], *, chosen: bool = False) -> Columns | None:
    """Return the meaning of columns with these names, or None if they hold no box.

    With `chosen`, the user gave the names, so a plain width and height are the box's.
    """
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
        if (
            layout == "wh"
            and others
            and names[box[0]] == "width"
            and "image_width" not in roles
            and not chosen
        ):
            return None
        used = {*box, *roles.values()}
        unused = tuple(
            header[index].strip() for index, name in enumerate(names) if name and index not in used
        )
        return Columns(layout, box, roles, len(names), unused=unused)
    return None


def from_option(names: str | Iterable[str]) -> Columns:
    """Return the meaning of the columns that `--columns` names.

    >>> found = from_option("image,-,x,y,w,h")
    >>> found.layout, found.box, found.roles
    ('xywh', (2, 3, 4, 5), {'image': 0})
    """
    names = names if isinstance(names, Iterable) and not isinstance(names, str) else str(names).split(",")
    header = ["" if str(name).strip().lower() in _UNUSED else str(name) for name in names]
    found = from_names(header, chosen=True)
    if not found or found.unused:
        cause = (
            f"cannot use {found.unused[0]!r}, which is unknown or repeated" if found else "names no whole box"
        )
        raise InputError(
            f"--columns {cause}. Name the columns in order, such as image,-,x,y,w,h. A box is "
            "xmin,ymin,xmax,ymax; x,y,w,h; cx,cy,w,h; w,h; or box, for one cell. The others are image, "
            "class, image_width, image_height, area, difficult and iscrowd, and - leaves one out"
        )
    return found


_KNOWN = {
    re.compile(kinds): replace(from_option(names), guessed=True) for kinds, names in _KNOWN_ROWS.items()
}


def _kind(field: str) -> str:
    if isnan(number(field.replace("\xa0", "").replace("\u202f", ""))):
        return "-" if not field.strip() else "i" if re.search(r"\.[a-zA-Z]|://", field) else "t"
    return "9"


def _from_row(fields: Sequence[str]) -> Columns | None:
    """Return the meaning of a table with no header, if a known tool writes such a row."""
    kinds = "".join(map(_kind, fields))
    return next((found for pattern, found in _KNOWN.items() if pattern.fullmatch(kinds)), None)


def _fields(line: str, separator: str) -> list[str]:
    if separator == " " or separator not in line:
        return line.split() if separator == " " else [line]
    return next(csv.reader([line[:20_000].replace("\0", "")], delimiter=separator, skipinitialspace=True), [])


def _holds_boxes(row: Sequence[str], found: Columns) -> bool:
    """Tell whether a row has a number in some box column, or the start of a box in its one cell."""
    fields = [row[index] for index in found.box if index < len(row)]
    if found.layout == CELL:
        return any(re.match(r"\s*([\[({]|[\d.]+[ ,]+\d)", field) for field in fields)
    return len(fields) == len(found.box) and "9" in map(_kind, fields)


def _with_header(lines: dict[int, str]) -> Columns | None:
    headers = (
        replace(found, separator=separator, skip_lines=index + 1 + line.count("\n"))
        for index, line in lines.items()
        if not re.search(r'^[\d\s.,;-]*$|\w":', line)  # Neither numbers nor JSON.
        for separator in _SEPARATORS
        if separator in line and (found := from_names(_fields(line, separator)))
    )
    boxes, sizes = tee(headers)  # Sizes come last, since a title may say "width".
    for found in chain((x for x in boxes if x.layout != "wh"), (x for x in sizes if x.layout == "wh")):
        rows = [_fields(line, found.separator) for index, line in lines.items() if index >= found.skip_lines]
        first = next((row for row in rows if _holds_boxes(row, found)), [])
        images = [at for at, field in enumerate(first) if re.search(rf"{IMAGE_SUFFIX}$", field.lower())]
        if images and "image" not in found.roles and images[0] not in found.used and images[0] < found.width:
            return replace(found, roles=found.roles | {"image": images[0]})
        if first or found.layout != CELL:
            return found
    return None


def _without_header(lines: dict[int, str], separator: str) -> Columns | None:
    rows = {index: _fields(line, separator) for index, line in lines.items()}
    known = [found for found in map(_from_row, rows.values()) if found]
    if not known or (separator == " " and known[0].layout != "wh"):
        return None
    width = known[0].width
    full = [
        index
        for index, row in rows.items()
        if (len(row) >= width and 2 * sum(map(bool, row[:width])) > width) or _from_row(row)
    ]
    first = next((index for index in full if len(rows[index]) == width or _from_row(rows[index])), full[0])
    if separator != " " and all(field and isnan(number(field)) for field in rows[first][:width]):
        return None  # Columns with other names may have another order: they are not guessed at.
    if 2 * len(known) <= sum(index >= first for index in rows):
        return None
    return replace(known[0], separator=separator, skip_lines=first)


def _first_lines(head: str) -> dict[int, str]:
    """Return the first rows that hold anything, by the line on which each starts."""
    rows, index = {}, 0
    for found in _ROW.finditer(re.sub("\r\n?", "\n", head)):
        if found[1].strip(_SEPARATORS):
            rows[index] = found[1]
        if len(rows) == _MOST_TITLE_LINES:
            break
        index += found[0].count("\n")
    return rows


def from_text(head: str) -> Columns | None:
    """Return the meaning of the columns of a text table that starts with `head`, or None if it is none."""
    lines = _first_lines(head)
    bare = (_without_header(lines, separator) for separator in _BY_RARITY)
    return _with_header(lines) or next(filter(None, bare), None)


def in_text(head: str, chosen: Columns) -> Columns | None:
    """Return chosen columns with the separator and first row of a text table; None if no row has them."""

    def rows(separator: str) -> dict[int, list[str]]:
        split = ((index, _fields(line, separator)) for index, line in _first_lines(head).items())
        return {
            index: row
            for index, row in split  # pandas numbers the columns that have no name.
            if _holds_boxes(row, chosen) and (len(row) < 4 or row != list(map(str, range(len(row)))))
        }

    def whole(separator: str) -> int:
        found = rows(separator).values()
        return sum(chosen.layout == CELL or all(_kind(row[at]) == "9" for at in chosen.box) for row in found)

    if not (found := rows(separator := max(_BY_RARITY, key=whole))):
        return None
    widths = [max(at for at, field in enumerate(row, 1) if field.strip()) for row in found.values()]
    first = next(index for index, row in found.items() if len(row) >= median_low(widths))  # Not a title.
    return replace(chosen, width=max(chosen.width, *widths), separator=separator, skip_lines=first, unused=())
