"""WIDER FACE: one text file, with each image's path, its number of faces, and a row for each face."""

import re
from dataclasses import replace
from itertools import batched

import numpy as np

from anchorjax.base.files import read_bytes, utf8
from anchorjax.labels.columns import from_option
from anchorjax.labels.origins import IGNORED
from anchorjax.labels.paths import IMAGE_SUFFIX
from anchorjax.labels.reading import Reading
from anchorjax.labels.rows import parse_rows

_NAME_END = re.compile(rf"({IMAGE_SUFFIX})[ \t\",;]*(?=\n|$)".encode(), re.IGNORECASE)
_INVALID = 7  # The field that marks a face which cannot be recognised.


def read(path: str) -> Reading:
    """Read the list, or RetinaFace's form of it, with `# path` and no counts. Invalid faces are left out."""
    data = utf8(read_bytes(path))
    parts = _NAME_END.split(b"\n".join(data.splitlines()) if b"\r" in data else data)
    # Each text before an extension holds the rows of one image, and then the name of the next.
    texts = [text.rpartition(b"\n") for text in parts[:-1:2]]
    names = [(text[2] + end).decode().strip('#" \t') for text, end in zip(texts, parts[1::2], strict=True)]
    bodies = [text[0] for text in texts[1:]] + parts[-1:] * bool(names)
    lines_before = np.cumsum([text.count(b"\n") for text in parts[:-1:2]], dtype=np.int64)
    rows = parse_rows([path], batched(bodies or [b""], 4096, strict=False))
    stated, is_count = np.full(len(names), -1.0), rows.count == 1
    stated[rows.file_index[is_count]] = rows.columns(0, 1, is_count)[:, 0]
    rows = rows.take(~is_count & (stated[rows.file_index] != 0))  # A count of 0 has a row of zeros under it.
    reading = rows.described(from_option("x,y,w,h"), rows.count >= 4)
    reading.skip[IGNORED] = (rows.count == 10) & (rows.columns(_INVALID, 1)[:, 0] == 1)
    differs = np.flatnonzero((stated >= 0) & (stated != np.bincount(rows.file_index, minlength=len(names))))
    return replace(
        reading,
        position=rows.line + lines_before[rows.file_index],
        image_names=names,
        class_names=["face"],
        strays=(),
        notes=[
            f"{path}, line {lines_before[image] + 1}: this image has more or fewer rows than its count says. "
            "The file may be damaged"
            for image in differs[:1]
        ],
    )
