"""Parse XML and JSON label files safely, and name any that is corrupt."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
lazy import msgspec

from anchorjax.base.errors import InputError
from anchorjax.base.files import LARGEST_FILE, NotLabelsError, corrupt, read_bytes, utf8
from anchorjax.labels.reading import Collector, Reading

_DECLARES_CODE_PAGE = re.compile(rb"""<\?xml[^>]*encoding=["'](?!utf)""", re.IGNORECASE)
_NOT_FINITE = re.compile(rb"(?:NaN|-Infinity|Infinity)(?=\s*[,\]}])")
_JSON_LINES = re.compile(rb"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")
DEEPEST_JSON = 256
_CHECKED = 1 << 22  # Past so many bytes, the parser's own guard of the stack is the limit.
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
# libxml2 refuses nesting past 256 levels, and any one text over 10 MB.
SAFE_XML: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "load_dtd": False,
    "huge_tree": False,
    "remove_comments": True,
    "remove_pis": True,
}


def xml_bytes(path: str, limit: int = LARGEST_FILE) -> tuple[bytes, str | None]:
    """Return an XML file's bytes, and the encoding that overrules its declaration, if one does."""
    data = read_bytes(path, limit)
    # Tools and editors leave `encoding="utf-8"` on whatever they write, so only a code page is believed.
    data, encoding = (data, None) if _DECLARES_CODE_PAGE.match(data) else (utf8(data).lstrip(), "utf-8")
    if b"<!ENTITY" in data:
        raise InputError(f"{path} declares XML entities, which are never expanded or fetched")
    return data, encoding


def _depth(json: bytes) -> int:
    """Return how deep the brackets outside strings nest; or their number, where that is within the limit."""
    if (brackets := json.count(b"[") + json.count(b"{")) <= DEEPEST_JSON:
        return brackets
    marks = np.frombuffer(re.sub(rb"\\.", b"", json).translate(None, _NOT_MARKS), np.uint8)
    outside = marks[~np.logical_xor.accumulate(marks == ord('"'))]
    return np.cumsum(np.isin(outside, list(b"[{")).astype(int) - np.isin(outside, list(b"]}"))).max(initial=0)


def require_shallow(path: str, data: bytes) -> None:
    """Raise `InputError` if JSON is nested past the limit."""
    if _depth(data[:_CHECKED]) > DEEPEST_JSON:
        raise corrupt(path, RecursionError())


def parse_json(path: str, data: bytes, schema: Any = Any) -> Any:
    """Decode JSON, to a msgspec type if one is given, reading Python's NaN and Infinity as null.

    Raises:
        InputError: It is not JSON.
        msgspec.ValidationError: It is JSON of another shape.
    """
    try:
        return msgspec.json.decode(data, type=schema, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if isinstance(error, msgspec.ValidationError) and schema is not Any:
            raise
        if is_json_lines(data):
            raise NotLabelsError(f"{path} holds JSON lines, and this format is one JSON value") from None
        if not ((b"NaN" in data or b"Infinity" in data) and _NOT_FINITE.search(data)):
            raise corrupt(path, error) from None
    return parse_json(path, _NOT_FINITE.sub(b"null", data), schema)


def decode_json(path: str, data: bytes, schema: Any = Any) -> Any:
    """Do as `parse_json` does, for a whole file, whose nesting is checked first."""
    require_shallow(path, data)
    return parse_json(path, data, schema)


def is_json_lines(data: bytes) -> bool:
    """Tell whether text starts with a whole JSON object on one line, and another on the next."""
    return bool(_JSON_LINES.match(data, endpos=_CHECKED))


def read_each(files: Sequence[str], read: Callable[[str, Collector], None], unit: str = "line") -> Reading:
    """Read files that label one image each. If some are corrupt, one error counts them all."""
    collector, errors = Collector(), []
    for file in files:
        try:
            read(file, collector)
        except InputError as error:
            errors.append((file, error))
    if errors:
        others = ", ".join(file for file, _ in errors[1:6]) + (", …" if len(errors) > 6 else "")
        more = f". {len(errors) - 1:,} more cannot be read: {others}" if others else ""
        raise InputError(f"{errors[0][1]}{more}")
    return collector.reading(files, unit)
