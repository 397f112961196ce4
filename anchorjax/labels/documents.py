"""Parse XML and JSON label files safely, and name any that is corrupt."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from anchorjax.errors import InputError
from anchorjax.labels.files import LARGEST_FILE, read_bytes, utf8
from anchorjax.labels.reading import Collector, Reading

_DECLARES_CODE_PAGE = re.compile(rb"""<\?xml[^>]*encoding=["'](?!utf)""", re.IGNORECASE)


def xml_bytes(path: str, limit: int = LARGEST_FILE) -> tuple[bytes, str | None]:
    """Return an XML file's bytes, and the encoding that overrules its declaration, if one does."""
    data = read_bytes(path, limit)
    if _DECLARES_CODE_PAGE.match(data):
        return data, None
    # Tools and editors leave `encoding="utf-8"` on whatever they write.
    return utf8(data).lstrip(), "utf-8"


# No entity is expanded and nothing is fetched; libxml2 refuses nesting past 256.
SAFE_XML: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "load_dtd": False,
    "huge_tree": False,
    "remove_comments": True,
    "remove_pis": True,
}


def corrupt(path: str, error: Exception) -> InputError:
    """Return the error for a file that its parser refused."""
    if isinstance(error, RecursionError):
        return InputError(f"{path} is nested past the limit of a few hundred levels")
    return InputError(f"{path} is truncated or corrupt: {' '.join(str(error).split())[:200]}")


def decode_json(path: str, data: bytes, schema: Any) -> Any:
    """Decode JSON to a msgspec type, reading Python's NaN and Infinity as null.

    Raises:
        InputError: It is not JSON.
        msgspec.ValidationError: It is JSON of another shape.
    """
    import msgspec

    try:
        return msgspec.json.decode(data, type=schema, strict=False)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        data, found = (
            re.subn(rb"(?:NaN|-?Infinity)(?=\s*[,\]}])", b"null", data)
            if b"NaN" in data or b"Infinity" in data
            else (data, 0)
        )
        if not found:
            raise corrupt(path, error) from None
    return decode_json(path, data, schema)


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
        more = f". So are {len(errors) - 1:,} more: {others}" if others else ""
        raise InputError(f"{errors[0][1]}{more}")
    return collector.reading(files, unit)
