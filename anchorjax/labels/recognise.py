"""Tell a label file's format from its first bytes, importing no reader."""

import re
from collections import Counter
from typing import NamedTuple

from anchorjax.errors import InputError
from anchorjax.labels import columns
from anchorjax.labels.files import HEAD, extension, read_head, utf8
from anchorjax.labels.paths import IMAGE_EXTENSIONS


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

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_GROUP = rf"{_NUMBER}(?:, ?{_NUMBER}){{4}}"
_IMAGE = rf"\.(?:{'|'.join(sorted(IMAGE_EXTENSIONS))})"
_DECIMAL_COMMAS = re.compile(rb"\d,\d+[ \t;]+[-\d]|\d[ \t;]+-?\d+,\d")


def format_named(name: object) -> str:
    """Return the format that a user's name for it means."""
    key = str(name).strip().lower().replace("_", "-")
    key = next((format for format, aliases in _ALIASES.items() if key in aliases.split()), key)
    if key not in FORMATS:
        raise InputError(f"anchorjax does not read the label format {name!r}; it reads {', '.join(FORMATS)}")
    return key


def plain_row(text: bytes) -> bytes:
    """Return rows of numbers with no comments or quotes, and commas turned into points or blanks."""
    if b"#" in text:
        text = re.sub(rb"(?<!\S)#[^\r\n]*", b"", text)
    decimal = b" " in text or b"\t" in text or b";" in text
    return text.replace(b",", b"." if decimal and _DECIMAL_COMMAS.search(text) else b" ").replace(b'"', b"")


def _line_format(line: str) -> str | None:
    """Return the format that one line of text looks like."""
    if group := re.search(rf"[^\d\s,;][^\s,;]*\s+({_GROUP})(?:\s|$)", line[:2000]):
        values = [float(value) for value in group[1].split(",")]
        return (
            "yolo-lines"
            if 0 < values[3] <= 1.5 and 0 < values[4] <= 1.5 and "." in group[1]
            else "keras-yolo3"
        )
    if re.search(rf"{_IMAGE}\"?$", line, re.IGNORECASE):
        return IMAGE_LIST
    fields = plain_row(line[:2000].encode()).replace(b";", b" ").decode().split()
    kinds = "".join("9" if re.fullmatch(_NUMBER, field) else "t" for field in fields)
    if re.fullmatch("t9{14,15}", kinds) and max(abs(float(field)) for field in fields[1:]) > 2:
        return "kitti"
    if re.fullmatch("9{8}t+9?", kinds):
        return "dota"
    if not re.fullmatch("[t9]9{4,}t?", kinds) or re.search(_IMAGE, fields[0], re.IGNORECASE):
        return None
    if max(abs(float(field)) for field in fields[1:5]) <= 2:
        return "yolo"
    if kinds == "9" * 8 and float(fields[4]) <= 1 and float(fields[5]) <= 11:
        return "visdrone"
    return "yolo" if kinds == "9" * 5 else None  # In pixels: its reader says so, with the line.


def _text_format(text: str) -> str | None:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    votes = Counter(map(_line_format, lines[:20]))
    table = columns.from_text(text)
    listed = votes.pop(IMAGE_LIST, 0)
    votes.pop(None, 0)
    format = max(votes, key=votes.__getitem__, default=None)
    # A header says what the columns are, unless it only spells out YOLO's own.
    if table and not (
        format == "yolo" and table.layout != "xyxy" and table.box == (1, 2, 3, 4) and table.separator == " "
    ):
        if not (format in ("keras-yolo3", "yolo-lines") and table.layout == "wh"):
            return SIZES if table.layout == "wh" else "csv"
    if format or not listed:
        return format
    return next((found for found in map(_line_format, lines) if found in FORMATS), IMAGE_LIST)


def recognise(path: str) -> str | None:
    """Return a file's format, one of `MANIFESTS` or `SIZES`; "" if it is blank; None if it is none."""
    head = read_head(path)
    if head.startswith(b"PAR1"):
        return "parquet"
    text = utf8(head).decode()
    if len(head) == HEAD and "\n" in text[-2000:]:
        text = text.rpartition("\n")[0]
    start = text.lstrip()[:1]
    if start == "<":
        root = re.search(r"<(?:\w+:)?(annotations?)[\s/>]", text, re.IGNORECASE)
        return root and ("cvat" if root[1].lower() == "annotations" else "voc")
    if extension(path) in ("yaml", "yml"):
        return YAML
    if start == "{":
        if re.search(r'"(shapes|imagePath|imageData)"\s*:', text):
            return "labelme"
        return "coco" if re.search(r'"(images|annotations|categories|licenses|info)"\s*:', text) else None
    if found := re.search(r"^[ \t]*(?:train|valid|val)[ \t]*([=:])", text, re.MULTILINE | re.IGNORECASE):
        return YAML if found[1] == ":" else DARKNET_DATA
    return _text_format(text) if start else ""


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
