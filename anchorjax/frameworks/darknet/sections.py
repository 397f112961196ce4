"""Split a Darknet cfg into sections and entries, as Darknet does."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from anchorjax.base.errors import InputError
from anchorjax.frameworks.common.source import Edit, Source, quoted

_HEADER = re.compile(r"\s*\[([^]]*)\]")
_WHOLE = re.compile(r"[-+]?\d{1,9}(\.0*)?")


class Entry(NamedTuple):
    """A value without the spaces and the comment around it, and where it starts."""

    value: str
    start: int


@dataclass
class Section:
    """A [section], with every copy of each key. Darknet reads the first."""

    source: Source
    kind: str
    start: int
    entries: dict[str, list[Entry]] = field(default_factory=dict)

    def place(self, key: str = "") -> str:
        """Return the file and line of a key, or else of the section."""
        return self.source.at(self.entries[key][0].start if key in self.entries else self.start)

    def text(self, key: str) -> str | None:
        """Return the value of a key, if it is there."""
        if key in self.entries:
            return self.entries[key][0].value
        for other in self.entries:
            if other.lower() == key:
                raise InputError(f"{self.place(other)}: Darknet ignores {quoted(other)}; write it as {key}")
        return None

    def wholes(self, key: str) -> tuple[int, ...]:
        """Return a list of whole numbers."""
        if (text := self.text(key)) is None:
            raise InputError(f"{self.place()}: this section needs {key}=")
        words = [word.strip() for word in text.split(",")]
        if not all(map(_WHOLE.fullmatch, words)):
            raise InputError(
                f"{self.place(key)}: {key} takes whole numbers, with commas between them; got {quoted(text)}"
            )
        return tuple(int(float(word)) for word in words)

    def whole(self, key: str, default: int | None = None, *, least: int = 1, most: int = 10**6) -> int:
        """Return one whole number from `least` to `most`."""
        if default is not None and self.text(key) is None:
            return default
        first, *others = self.wholes(key)
        if others or not least <= first <= most:
            raise InputError(
                f"{self.place(key)}: {key} must be one number from {least} to {most:,}; "
                f"got {quoted(self.entries[key][0].value)}"
            )
        return first

    def setting(self, key: str, value: object) -> list[Edit]:
        """Return the edits that set every copy of a key, or add it under the header."""
        if key in self.entries:
            return [Edit(start, start + len(old), str(value)) for old, start in self.entries[key]]
        end = self.source.line_end(self.start)
        return [Edit(end, end, f"{self.source.newline}{key} = {value}")]


def read_sections(source: Source) -> list[Section]:
    """Return the sections in order. Like Darknet, it passes over lines that it cannot parse."""
    sections: list[Section] = []
    for line in re.finditer(r"[^\r\n]+", source.text):
        code = re.split("[#;]", line[0], maxsplit=1)[0]
        key, equals, value = code.partition("=")
        if header := _HEADER.match(code):
            sections.append(Section(source, "".join(header[1].split()).lower(), line.start()))
        elif code.lstrip().startswith("["):
            raise InputError(f"{source.at(line.start())}: the section's name lacks its closing ]")
        elif equals and sections:
            entry = Entry(value.strip(), line.start() + len(code) - len(value.lstrip()))
            sections[-1].entries.setdefault("".join(key.split()), []).append(entry)
    return sections
