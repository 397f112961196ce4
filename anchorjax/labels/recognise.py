"""Tell a label file's format from its first bytes, importing no reader."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from anchorjax.base.errors import InputError
from anchorjax.base.files import HEAD, extension, read_head, utf8
from anchorjax.labels import columns
from anchorjax.labels.paths import IMAGE_EXTENSIONS, IMAGE_SUFFIX
from anchorjax.labels.reading import number


class Format(NamedTuple):
    """A label format: its reader's module, its files' extensions, and whether each labels one image."""

    module: str
    extensions: tuple[str, ...]
    per_image: bool = False


FORMATS = {
    "yolo": Format("yolo", ("txt",), per_image=True),
    "voc": Format("voc", ("xml",), per_image=True),
    "coco": Format("coco", ("json",)),
    "cvat": Format("cvat", ("xml",)),
    "labelme": Format("labelme", ("json",), per_image=True),
    "kitti": Format("kitti", ("txt",), per_image=True),
    "visdrone": Format("visdrone", ("txt",), per_image=True),
    "dota": Format("dota", ("txt",), per_image=True),
    "csv": Format("table", ("csv", "tsv", "txt")),
    "parquet": Format("parquet", ("parquet", "pq")),
    "keras-yolo3": Format("keras_yolo3", ("txt",)),
    "yolo-lines": Format("yolo_lines", ("txt",)),
}
YAML, DARKNET_DATA, IMAGE_LIST = MANIFESTS = ("yaml", "darknet-data", "darknet-list")
SIZES = "sizes"  # A table of bare w,h: too plain to be taken for labels where there are others.
_ALIASES = {
    "yolo": "ultralytics darknet darknet-data darknet-list yolo-seg yolo-obb yolo-pose",
    "voc": "pascal-voc pascal",
    "csv": "table tsv wh sizes tfod-csv retinanet-csv openimages openimages-csv open-images",
}
_UNREAD = {
    "tfrecord": "a TFRecord file. Give the CSV, XML or JSON labels that it was made from",
    "archive": "an archive or a workbook. Unpack it, or save it as CSV, first",
    "cfg": "a model's config, not labels. Give it as --model",
    "image": "an image, not labels",
}
_UNREAD_EXTENSIONS = (
    dict.fromkeys(["tfrecord", "tfrecords", "record", "tfrec"], "tfrecord")
    | dict.fromkeys(["zip", "tar", "tgz", "7z", "rar", "xlsx", "xls"], "archive")
    | dict.fromkeys(IMAGE_EXTENSIONS, "image")
    | {"cfg": "cfg"}
)

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_FIRST_GROUP = re.compile(rf"[^\s,;]\s+([^\s,]+)((?:, ?{_NUMBER}){{3}}), ?([^\s,]+)(?:\s|$)")
_DECIMAL_COMMAS = re.compile(rb"\d,\d+[ \t;]+[-\d]|\d[ \t;]+-?\d+,\d")
_COMMENT = re.compile(rb"(?<!\S)#(?!N/A|[A-Z/0]+[!?])[^\r\n]*")  # A spreadsheet's error is no comment.


def format_named(name: object) -> str:
    """Return the format that a user's name for it means."""
    key = str(name).strip().lower().replace("_", "-")
    key = next((format for format, aliases in _ALIASES.items() if key in aliases.split()), key)
    if key not in FORMATS:
        raise InputError(f"anchorjax does not read the label format {name!r}; it reads {', '.join(FORMATS)}")
    return key


def plain_rows(text: bytes) -> bytes:
    """Return rows of numbers with no comments or quotes, and commas turned into points or blanks."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.decode()).replace("−", "-").encode()
    if b"#" in text:
        text = _COMMENT.sub(b"", text)
    text = text.replace(b'"', b"")
    spaced = b" " in text or b"\t" in text or b";" in text
    decimal = spaced and _DECIMAL_COMMAS.search(text) and not re.search(rb"\d,\d+,\d", text)
    return text.replace(b",", b"." if decimal else b" ")


def comma_groups(text: str) -> str:
    """Return lines of boxes with commas in each group of five, where semicolons stood for them."""
    if ";" in text and re.search(r"\s(?:[^\s;]+;){4}[^\s;]+(?!\S)", text):
        return text.replace(",", ".").replace(";", ",")
    return text


def _row_format(line: str) -> str | None:
    """Return the format whose rows, in a file for one image, look like this line."""
    fields = plain_rows(line.encode()).replace(b";", b" ").decode().split()
    kinds = "".join("9" if re.fullmatch(_NUMBER, field) else "t" for field in fields)
    if not fields or re.search(rf"{IMAGE_SUFFIX}|:$", fields[0], re.IGNORECASE):
        return None
    if re.fullmatch("t+9{14,15}", kinds):
        return "kitti"
    if re.fullmatch("9{8}t[t9]*", kinds):
        return "dota"
    if re.fullmatch("9{5,}|t+9{4,5}", kinds):
        first, *box = [
            float(field) if kind == "9" else 0.0 for field, kind in zip(fields, kinds, strict=True)
        ][:5]
        # Five whole numbers are YOLO's too, wrongly in pixels: its reader says so, with the line.
        if first.is_integer() and (max(map(abs, box)) <= 2 or kinds == "99999"):
            return "yolo"
    return "visdrone" if kinds == "9" * 8 and float(fields[4]) <= 1 and float(fields[5]) <= 11 else None


def _line_format(line: str) -> str | None:
    """Return the format that one line of text looks like."""
    group = _FIRST_GROUP.search(comma_groups(line))
    if group and re.search(r"[^\W\d]", line[: group.start(1)]):
        first, *_, width, height = map(number, "".join([group[1], group[2], ",", group[3]]).split(","))
        is_centred = not first % 1 > 0 and 0 < width <= 1.5 and 0 < height <= 1.5 and "." in group[2]
        return "yolo-lines" if is_centred else "keras-yolo3"
    return IMAGE_LIST if re.search(rf'{IMAGE_SUFFIX}"?$', line, re.IGNORECASE) else _row_format(line)


def _text_format(text: str) -> str | None:
    lines = [line.strip()[:4000] for line in text.splitlines() if line.strip()]
    votes = Counter(filter(None, map(_line_format, lines[:20])))
    listed = votes.pop(IMAGE_LIST, 0)
    format = max(votes, key=votes.__getitem__, default=None)
    if table := columns.from_text(text):
        # A header says what the columns are, unless it only spells out YOLO's own.
        spells_yolo = table.layout != "xyxy" and table.box == (1, 2, 3, 4) and table.separator in " \t"
        if table.layout != "wh" and not (format == "yolo" and spells_yolo):
            return "csv"
        if not format or (table.layout == "wh" and table.width > 2):
            return SIZES
    if format or not listed:
        return format
    return next((found for found in map(_line_format, lines) if found in FORMATS), IMAGE_LIST)


def _json_format(text: str) -> str | None:
    if re.search(r'"(shapes|imagePath|imageData)"\s*:', text) and not re.search(r'"images"\s*:\s*\[', text):
        return "labelme"
    return "coco" if re.search(r'"(images|annotations|categories|licenses|info)"\s*:', text) else None


def recognise(path: str) -> str | None:
    """Return a file's format, or one of `MANIFESTS`, or `SIZES`; None if it is blank or none of them."""
    head = read_head(path)
    if head.startswith(b"PAR1"):
        return "parquet"
    text = utf8(head).decode()
    if len(head) == HEAD and "\n" in text[-2000:]:
        text = text.rpartition("\n")[0]
    text = text.strip("\0 \t\r\n")
    if not text or text.count("\0") > 8:
        return None
    if extension(path) in ("yaml", "yml"):
        return YAML
    if text[0] == "<":
        root = re.search(r"<(?:\w+:)?annotation(s?)[\s/>]", text, re.IGNORECASE)
        return root and ("cvat" if root[1] else "voc")
    if text[0] == "{":
        return _json_format(text)
    if format := _text_format(text):
        return format
    split = re.search(r"(?:^|[\r\n])[ \t]*(?:train|valid|val)[ \t]*([=:])", text, re.IGNORECASE)
    if split and extension(path) != "txt":
        return YAML if split[1] == ":" else DARKNET_DATA
    return None


def refusal(path: str) -> InputError:
    """Return the error for a file of no known format, which says what the file is where that is plain."""
    head = read_head(path)
    kind = _UNREAD_EXTENSIONS.get(re.sub(r"-\d+-of-\d+$", "", extension(path)))
    if kind or b"image/encoded" in head or b"image/object/" in head:
        return InputError(f"{path} is {_UNREAD[kind or 'tfrecord']}")
    text = utf8(head).decode().strip()
    if not text:
        return InputError(f"no boxes in {path}: the file is empty")
    return InputError(
        f"{path} is in no label format that anchorjax reads ({', '.join(FORMATS)}), or is corrupt: it starts "
        f"{text.splitlines()[0][:80]!r}. A table needs columns such as xmin, ymin, xmax, ymax; "
        "--labels-format names the format"
    )
