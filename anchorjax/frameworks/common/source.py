"""A config's text, which encodes back to the very bytes that it came from."""

import json
import re
import stat
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from anchorjax.base.errors import InputError
from anchorjax.base.files import naming, read_start

LARGEST_CONFIG = 256 << 10  # Published cfgs reach about 40 KiB.
LINE_END = re.compile(r"\r\n?|\n")
NO_SIZE = "an anchor has a side that is not above 0, so these anchors were not scored."


class Edit(NamedTuple):
    """The text that takes the place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str


class Given(NamedTuple):
    """What the user has said of the model, so that its file need not: strides, and the names of flags."""

    strides: tuple[int, ...] = ()
    flags: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Source:
    """The text of a file. Bytes of other code pages are held as surrogates."""

    path: Path
    text: str
    encoding: str = "utf-8"
    given: Given = Given()  # noqa: RUF009 (it is frozen)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a text file.

        Raises:
            InputError: It cannot be read, is not text, or is past the limit.
        """
        with naming(str(path)):
            if not stat.S_ISREG(path.stat().st_mode):
                raise InputError(
                    f"{path} is {'a folder' if path.is_dir() else 'a device or pipe'}, not a file"
                )
            data = read_start(str(path), LARGEST_CONFIG + 1)
        if len(data) > LARGEST_CONFIG:
            raise InputError(f"{path} is larger than the limit of {LARGEST_CONFIG >> 10} KiB for a config")
        encoding = json.detect_encoding(data)
        try:
            text = data.decode(encoding, "surrogateescape")
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            raise InputError(f"{path} is not a text file")
        if not text.strip():
            raise InputError(f"{path} is empty")
        return cls(path, text, encoding)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in LINE_END.finditer(self.text))]

    @property
    def newline(self) -> str:
        """The file's line end."""
        return found[0] if (found := LINE_END.search(self.text)) else "\n"

    def line(self, position: int) -> int:
        """Return the number of the line that holds a character."""
        return bisect_right(self._line_starts, position)

    def position(self, line: int, column: int) -> int:
        """Return the character at a line, counted from 1, and a column, counted in bytes of UTF-8."""
        start = self._line_starts[line - 1]
        return start + len(self.text[start : start + column].encode(errors="replace")[:column].decode())

    def gap_before(self, position: int) -> str:
        """Return what separates the entry here from one before it: a line end and its indent, or a space."""
        indent = self.text[self._line_starts[self.line(position) - 1] : position]
        return " " if indent.strip() else self.newline + indent

    def line_end(self, position: int) -> int:
        """Return where the line that holds a character ends."""
        return found.start() if (found := LINE_END.search(self.text, position)) else len(self.text)

    def at(self, position: int) -> str:
        """Return the file and line of a character, for a message."""
        return f"{self.path}, line {self.line(position)}"

    def edited(self, edits: Iterable[Edit]) -> Self:
        """Return this source with edits that do not overlap."""
        parts, done = [], 0
        for start, end, text in sorted(edits):
            parts += [self.text[done:start], text]
            done = end
        return replace(self, text="".join([*parts, self.text[done:]]))

    def encoded(self) -> bytes:
        """Return the file's bytes."""
        return self.text.encode(self.encoding, "surrogateescape")


def frozen(levels: Iterable[Iterable[Iterable[float]]]) -> tuple[tuple[tuple[float, float], ...], ...]:
    """Return each level's anchors as a `Yolo` holds them."""
    return tuple(tuple((float(w), float(h)) for w, h in level) for level in levels)


def quoted(text: str) -> str:
    """Return the start of a user's text, safe to show in a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
