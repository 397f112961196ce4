"""Tell a label file's format from its first bytes, importing no reader."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

lazy import msgspec

from anchorjax.base.errors import InputError
from anchorjax.base.files import HEAD, extension, read_bytes, read_head, utf8
from anchorjax.labels import columns
from anchorjax.labels.documents import decode_json, is_json_lines
from anchorjax.labels.paths import IMAGE_EXTENSIONS, IMAGE_SUFFIX
from anchorjax.labels.reading import number


class Format(NamedTuple):
    """A label format.

    Attributes:
        module: Its reader's module in `formats/`.
        extensions: Its files' extensions.
        per_image: Whether each file labels one image.
        reader: The reader's name in that module. It takes a path, or all the paths if `per_image` or `mark`.
        mark: For an `Export`, a pattern that the start of its JSON matches.
    """

    module: str
    extensions: tuple[str, ...]
    per_image: bool = False
    reader: str = "read"
    mark: str = ""


def _export(reader: str, mark: str, *extensions: str, per_image: bool = False) -> Format:
    return Format("exports", ("json", *extensions), per_image, reader, mark)


_LINES = ("jsonl", "ndjson")
FORMATS = {
    "yolo": Format("yolo", ("txt",), per_image=True),
    "voc": Format("voc", ("xml",), per_image=True),
    "coco": Format("coco", ("json",)),
    "cvat": Format("cvat", ("xml",)),
    "labelme": Format("labelme", ("json",), per_image=True),
    "kitti": Format("text_rows", ("txt",), per_image=True, reader="kitti"),
    "visdrone": Format("text_rows", ("txt",), per_image=True, reader="visdrone"),
    "dota": Format("text_rows", ("txt",), per_image=True, reader="dota"),
    "text-rows": Format("text_rows", ("txt",), per_image=True),
    "csv": Format("table", ("csv", "tsv", "txt")),
    "parquet": Format("parquet", ("parquet", "pq")),
    "keras-yolo3": Format("keras_yolo3", ("txt",)),
    "yolo-lines": Format("yolo_lines", ("txt",)),
    "mot": Format("mot", ("txt",)),
    "wider-face": Format("wider_face", ("txt",)),
    "label-studio": _export(
        "label_studio",
        r'"(original_width|rectanglelabels|was_cancelled|total_annotations|lead_time)"',
        "csv",
        "tsv",
    ),
    "via": _export("via", r'"(_via_settings|_via_img_metadata|shape_attributes|file_attributes)"', "csv"),
    "vott-export": _export("vott_export", r'"assets"\s*:\s*\{\s*"[^"]*"\s*:\s*\{\s*"(asset|regions)"'),
    "vott": _export("vott", r'"asset"\s*:\s*\{', per_image=True),
    "supervisely": _export(
        "supervisely", r'"classTitle"|\A(?=.*"size"\s*:\s*\{).*"objects"\s*:\s*\[\s*\]', per_image=True
    ),
    "edge-impulse": _export("edge_impulse", r'"boundingBoxes"\s*:', "labels"),
    "bdd100k": _export("bdd100k", r'"(box2d|poly2d)"\s*:'),
    "sagemaker": _export("sagemaker", r'"source-ref"\s*:', "manifest", *_LINES),
    "vertex-jsonl": _export("vertex_jsonl", r'"imageGcsUri"\s*:', *_LINES),
    "ultralytics-ndjson": _export(
        "ultralytics_ndjson",
        r'\A[\s\[{]*+[^\r\n]*"type"\s*:\s*"(dataset|image)".*"file"\s*:',
        *_LINES,
    ),
    "hugging-face": _export("hugging_face", r'\A(?=.*"objects"\s*:\s*[\[{]).*"bbox(es)?"\s*:\s*\[', *_LINES),
    "createml": _export("createml", r'\A\[(?=.*"annotations?"\s*:).*"coordinates"\s*:\s*\{'),
}
YAML, DARKNET_DATA, IMAGE_LIST = MANIFESTS = ("yaml", "darknet-data", "darknet-list")
SIZES = "sizes"  # A table of bare w,h: too plain to be taken for labels where there are others.
_ALIASES = {
    "yolo": "ultralytics darknet darknet-data darknet-list yolo-seg yolo-obb yolo-pose",
    "voc": "pascal-voc pascal",
    "csv": "table tsv wh sizes tfod-csv retinanet-csv openimages openimages-csv open-images "
    "makesense vertex-csv",
    "dota": "icdar",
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

_JSON = re.compile(r"\{|\[\s*[\[{\]]")
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_FIRST_GROUP = re.compile(rf"[^\s,;]\s+([^\s,]+)((?:, ?{_NUMBER}){{3}}), ?([^\s,]+)(?:\s|$)")
# An image's path, perhaps a count, and a row that starts with four numbers.
_WIDER_FACE = re.compile(
    rf'{IMAGE_SUFFIX}[ \t",;]*[\r\n]\s*(?:"?\d+[ \t",;]*[\r\n]\s*)?'
    rf'(?:"?{_NUMBER}[ \t",;]+){{3}}"?{_NUMBER}(?![^\r\n]*[a-z]{{2}})',
    re.IGNORECASE,
)
_DECIMAL_COMMAS = re.compile(rb"\d,\d+[ \t;]+[-\d]|\d[ \t;]+-?\d+,\d")
# Neither a spreadsheet's error nor ICDAR's ### is a comment.
_COMMENT = re.compile(rb"(?<!\S)#(?!N/A|[A-Z/0]+[!?]|##[ \t]*(?![^\r\n]))[^\r\n]*")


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


def _ends_as_mot(fields: list[float]) -> bool:
    """Tell whether numbers are a box, a flag or a score, and either a class and a visibility or a place."""
    box, (flag, _, third, *more) = fields[:4], fields[4:]
    if max(box) <= 2:  # A YOLO polygon may start with a whole number too.
        return flag == 1 and all(value % 1 for value in box)
    return min(box[2:]) > 2 and (max(flag, third) <= 1 or flag == 1 or more == [-1])


def _row_format(line: str) -> str | None:
    """Return the format whose rows, in a file for one image, look like this line."""
    fields = plain_rows(line.encode()).replace(b";", b" ").decode().split()
    kinds = "".join("9" if re.fullmatch(_NUMBER, field) else "t" for field in fields)
    if not fields or re.search(
        rf"{IMAGE_SUFFIX}|:$", " ".join(fields[: max(kinds.find("9"), 1)]), re.IGNORECASE
    ):
        return None
    if re.fullmatch("t+9{14,15}", kinds):
        return "kitti"
    if re.fullmatch("9{8}t[t9]*", kinds):
        return "dota"
    if not re.fullmatch("9{5,}|t+9{4,5}|t+9{4}t", kinds):
        return None
    first, *rest = [float(field) for field, kind in zip(fields, kinds, strict=True) if kind == "9"]
    if kinds[0] == "t":
        return "yolo" if max(map(abs, [first, *rest])) <= 2 else "text-rows"
    if len(rest) in (8, 9) and first.is_integer() and rest[0].is_integer() and _ends_as_mot(rest[1:]):
        return "mot"
    has_track = len(rest) == 5 and rest[0].is_integer()
    # Five whole numbers are YOLO's too, wrongly in pixels: the check of sense says so.
    if first.is_integer() and (max(map(abs, rest[has_track : 4 + has_track])) <= 2 or len(rest) == 4):
        return "yolo"
    return "visdrone" if len(rest) == 7 and rest[3] <= 1 and rest[4] <= 11 else None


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
    if _WIDER_FACE.search(text, endpos=4000):
        return "wider-face"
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
    lists_images = re.search(r'"images"\s*:\s*\[\s*[{\]]', text)
    if not lists_images and re.search(r'"(shapes|imagePath|imageData)"\s*:', text) and text[0] == "{":
        return "labelme"
    for name, format in FORMATS.items() if not lists_images else ():
        if format.mark and re.search(format.mark, text, re.DOTALL):
            return name
    is_one_object = text[0] == "{" and not is_json_lines(text.encode())
    return (
        "coco"
        if is_one_object and re.search(r'"(images|annotations|categories|licenses|info)"\s*:', text)
        else None
    )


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
    if _JSON.match(text):
        return _json_format(text)
    if re.search("(?i)region.shape.attributes", text[:4000]):
        return "via"
    if re.search(r'""(original_width|rectanglelabels)""', text):
        return "label-studio"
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
    if _JSON.match(text):
        return _unknown_json(path, text)
    return InputError(
        f"{path} is in no label format that anchorjax recognises: it starts {text.splitlines()[0][:80]!r}. A "
        "table needs a header with names such as xmin, ymin, xmax, ymax. For other tables and rows, "
        f"{columns.ADVICE}"
    )


def _unknown_json(path: str, head: str) -> InputError:
    """Return the error for JSON of no known format, which is called corrupt only if it is."""
    data = utf8(read_bytes(path))
    try:
        if not (lines := is_json_lines(data)):
            decode_json(path, data, msgspec.Raw)
    except InputError as error:
        return error
    keys = ", ".join(list(dict.fromkeys(re.findall(r'"([^"\\]{1,40})"\s*:', head)))[:12]) or "none"
    return InputError(
        f"{path} holds {'JSON lines' if lines else 'JSON'} in a layout that anchorjax does not read (its "
        f"first keys: {keys}). Export the labels as COCO, YOLO, VOC or CSV, or give --labels-format"
    )
