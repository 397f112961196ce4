"""Words, rows and JSON that are safe to show: a user's text stays text."""

import html
import json
from collections.abc import Iterable, Sequence

import numpy as np
lazy from rich.cells import cell_len

Rows = list[list[str]]  # A header, then the rows under it.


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


def html_table(rows: Rows) -> str:
    """Return a table for a page or a notebook."""
    header, *body = ([html.escape(printable(cell)) for cell in row] for row in rows)
    top = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    lines = (
        f'<tr><th scope="row">{first}</th>{"".join(f"<td>{cell}</td>" for cell in others)}</tr>'
        for first, *others in body
    )
    return f"<table>\n<thead><tr>{top}</tr></thead>\n<tbody>\n{'\n'.join(lines)}\n</tbody>\n</table>"


def as_json(record: dict[str, object]) -> str:
    """Return one strict JSON object, in ASCII."""
    return json.dumps(record, allow_nan=False)


def number(value: float) -> str:
    """Return an integer as it is, and another number with two decimals, or with as many more as it has."""
    return str(value) if isinstance(value, np.integer) else np.format_float_positional(value, min_digits=2)


def pairs(anchors: np.ndarray, separator: str = ", ") -> str:
    """Return `w,h` pairs.

    >>> pairs(np.array([[10, 13.5], [0.123, 4]]))
    '10.00,13.50, 0.123,4.00'
    """
    return separator.join(",".join(map(number, wh)) for wh in anchors)


def listed(values: Iterable[object], separator: str = ", ") -> str:
    """Return values in a row."""
    return separator.join(map(str, values))
