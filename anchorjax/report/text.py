"""Plain text for a terminal or a pipe."""

import json
from collections.abc import Sequence

from rich.cells import cell_len


def printable(text: str) -> str:
    r"""Spell out control characters, so that a name from a label file cannot act on the terminal.

    >>> print(printable("cat\x1b[2J"))
    cat\x1b[2J
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def count(number: int, singular: str, plural: str | None = None) -> str:
    """Return "1 box" or "1,200 boxes"."""
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return indented lines with the first column set left and the others right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for first, *others in cells:
        padded = [
            " " * (width - cell_len(cell)) + cell for cell, width in zip(others, widths[1:], strict=True)
        ]
        lines.append("   ".join(["  " + first + " " * (widths[0] - cell_len(first)), *padded]).rstrip())
    return lines


def as_json(record: dict[str, object]) -> str:
    """Return one strict JSON object, in ASCII."""
    return json.dumps(record, allow_nan=False)
