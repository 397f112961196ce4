"""What a report says, before it is set for a terminal or a page."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from anchorjax.base.text import Rows, printable, table

_COLUMNS = 80


class Verbatim(NamedTuple):
    """Lines that are shown as they are, and never wrapped."""

    lines: Sequence[str]


class Section(NamedTuple):
    """A title; sentences, tables (a header, then rows) and verbatim text; and plots by their captions."""

    title: str
    parts: Sequence[str | Rows | Verbatim] = ()
    plots: Mapping[str, Any] | None = None


def wrapped(sections: Sequence[Section]) -> str:
    """Return sections for a terminal, with sentences wrapped. Text to paste stays whole, and stands apart."""

    def lines(section: Section) -> Iterator[str]:
        for part in filter(None, (section.title, *section.parts)):
            if isinstance(part, str):
                yield from textwrap.wrap(
                    printable(part), _COLUMNS, break_long_words=False, break_on_hyphens=False
                )
            else:
                yield from (
                    ["", *map(printable, part.lines), ""] if isinstance(part, Verbatim) else table(part)
                )

    return "\n\n".join(filter(None, ("\n".join(lines(section)).strip("\n") for section in sections)))


def as_text(sections: Sequence[Section]) -> str:
    """Return sections for a terminal, without their plots."""
    return "\n\n".join("\n".join(map(printable, _lines(section))) for section in sections)


def _lines(section: Section) -> Iterator[str]:
    yield section.title
    for part in section.parts:
        yield from (
            [f"  {part}"]
            if isinstance(part, str)
            else part.lines
            if isinstance(part, Verbatim)
            else table(part)
        )
