"""Split a text table into cells, however it was saved."""

import csv
import re

import numpy as np
import polars as pl

from anchorjax.base.errors import InputError
from anchorjax.base.files import HEAD, NotLabelsError, corrupt
from anchorjax.labels.columns import Columns
from anchorjax.labels.paths import IMAGE_SUFFIX

SURPLUS = "surplus"  # The column after the last, which is empty in a sound row.
_JSON_HEADER = re.compile(r"(?i)region.shape.attributes|\bannotat(ion.id|or)\b")  # VIA's and Label Studio's.


def _body(data: bytes, found: Columns) -> memoryview:
    """Return the rows under a table's title and header, spelled as Polars takes them."""
    separator = found.separator.encode()
    if b"\n" not in data[:HEAD]:
        data = data.replace(b"\r", b"\n")
    if separator == b" ":
        data = re.sub(rb"(?m)^[ \t]+|(?<=[ \t])[ \t]+", b"", data).replace(b"\t", b" ")
    elif separator + b' "' in data[:HEAD] and separator + b' ""' not in data[:HEAD]:  # Those are in a cell.
        data = data.replace(separator + b' "', separator + b'"')
    if re.search(rb'" +[\r\n]', data[:HEAD]):
        data = re.sub(rb'" +(?=[\r\n]|$)', b'"', data)
    if b"\r\r\n" in data[:HEAD]:  # Python's csv module writes this on Windows.
        data = data.replace(b"\r\r\n", b"\n\n")
    start = 0
    for _ in range(found.skip_lines):
        start = data.find(b"\n", start) + 1 or len(data)
    return memoryview(data)[start:]


def read_cells(path: str, data: bytes, found: Columns) -> tuple[pl.DataFrame, np.ndarray]:
    """Return `SURPLUS` and the columns in use, as text and named by their positions; and each row's line."""
    header = found.separator.join([*map(str, range(found.width)), SURPLUS])
    data = b"\n".join([header.encode(), _body(data, found)])
    # A quote that opens no cell is an inch mark.
    is_quoted = b'"' in data and (b'\n"' in data or f'{found.separator}"'.encode() in data)
    try:
        frame = pl.read_csv(
            data,
            separator=found.separator,
            columns=[*map(str, found.used), SURPLUS],
            quote_char='"' if is_quoted else None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise corrupt(path, error) from None
    lines = np.arange(len(frame))
    if is_quoted and data.count(b"\n", 0, -1) > len(frame):  # A line break between quotes starts no row.
        breaks, quotes = (np.flatnonzero(np.frombuffer(data, np.uint8) == mark) for mark in b'\n"')
        starts = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
        lines = starts[lines] if len(starts) >= len(lines) else lines
    return frame, lines + found.skip_lines + 1


def _require_no_image(path: str, rows: pl.DataFrame, lines: np.ndarray) -> None:
    """Raise `InputError` if a row with other text in place of its boxes is not a note or a total."""
    for index, *cells in rows.iter_rows():
        if re.search(IMAGE_SUFFIX, str(cells), re.IGNORECASE):
            raise InputError(f"{path}, line {lines[index]}: the cell of this image's boxes is not JSON")


def json_rows(path: str, data: bytes) -> tuple[list[bytes], list[int]]:
    """Return each row of a table with JSON in its cells as one JSON object, and the rows' lines."""
    head = re.split("\r\n|\r|\n", data[:HEAD].decode(errors="ignore").replace("\0", ""))
    at = next((at for at, line in enumerate(head) if _JSON_HEADER.search(line)), 0)
    separator = max(",;\t|", key=head[at].count)
    header = next(csv.reader([head[at]], delimiter=separator, skipinitialspace=True), [])
    roles = {"_".join(re.findall(r"\w+", name.lower())) or "_": index for index, name in enumerate(header)}
    if len(roles) < 2:
        raise NotLabelsError(f"{path} is neither JSON nor a table: it starts {head[at][:80]!r}")
    frame, lines = read_cells(path, data, Columns("", (), roles, len(header), separator, at + 1))
    frame = frame.select(pl.col(str(index)).str.strip_chars().alias(name) for name, index in roles.items())
    nested = [each.name for each in frame.head(2000) if each.str.contains(r'^(\[\s*[{\]]|\{\s*["}])').any()]
    parts = [
        pl.struct(pl.lit(None).alias("-"), pl.exclude(nested)).struct.json_encode().str.strip_suffix("}")
    ]
    for name in nested:
        is_json = frame[name].str.starts_with("{") | frame[name].str.starts_with("[")
        is_other = ~is_json & (frame[name] != "")
        if is_other.any() and frame[name].head(2000).str.contains('"x"').any():
            _require_no_image(path, frame.with_row_index("-").filter(is_other), lines)
        parts += [pl.lit(f',"{name}":'), pl.when(is_json).then(frame[name]).otherwise(pl.lit("null"))]
    rows = frame.select(row=pl.concat_str(*parts, pl.lit("}")).cast(pl.Binary))["row"].to_list()
    return rows, lines.tolist()
