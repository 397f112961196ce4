"""A config as nested values that know their place in the text, whatever its syntax."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.files import as_path
from anchorjax.detectors.numbers import parse_rows
from anchorjax.frameworks.common.source import Edit, Source, quoted
from anchorjax.search.parametrisation import Rows

MOST_VALUES, DEEPEST, MOST_BASES = 200_000, 32, 64
CODE = object()  # Stands for a value that only running code could give.
type Keys = tuple[str | int, ...]


@dataclass(eq=False)
class Node:
    """A value and its place.

    Attributes:
        value: A dict, list or tuple of nodes; a number, text, or `CODE`; None if it is empty or missing.
        source: Its file.
        start: Where its text starts.
        end: Where that ends; the same as `start` if it has none.
        slot: For a dict, the start of an entry before which another can be written, if there is one.
    """

    value: Any
    source: Source
    start: int
    end: int
    slot: int | None = None

    def __bool__(self) -> bool:
        return self.value is not None

    @property
    def place(self) -> str:
        """Its file and line."""
        return self.source.at(self.start)

    @property
    def children(self) -> dict[Any, Node]:
        """Its entries by key, or its items by index."""
        if isinstance(self.value, list | tuple):
            return dict(enumerate(self.value))
        return self.value if isinstance(self.value, dict) else {}

    def at(self, *keys: str | int) -> Node:
        """Return the node below this one. One that is missing is false, and has the place of its parent."""
        if not keys or self.value is CODE:
            return self
        return self.children.get(keys[0], Node(None, self.source, self.start, self.start)).at(*keys[1:])

    def walk(self) -> Iterator[tuple[Keys, Node]]:
        """Yield it and every node below it, in order, each with the keys that lead there."""
        waiting: list[tuple[Keys, Node]] = [((), self)]
        for _ in range(MOST_VALUES):
            if not waiting:
                return
            keys, node = waiting.pop()
            if len(keys) > DEEPEST:
                raise InputError(f"{node.place}: values are nested past the limit of {DEEPEST}")
            yield keys, node
            waiting += [((*keys, key), child) for key, child in reversed(node.children.items())]
        raise InputError(f"{self.source.path} is past the limit of {MOST_VALUES:,} values")

    def plain(self, name: str, flag: str = "") -> Any:
        """Return the value without nodes. Refuse code, and name the flag that can stand in for it."""
        if self.value is CODE:
            way = f"give it with --{flag}" if flag else "name a preset with --model and --format"
            raise InputError(
                f"{self.place}: only running this code could give {name}, and a config is never executed. "
                f"Write the value there, or {way}"
            )
        values = {key: child.plain(name, flag) for key, child in self.children.items()}
        if isinstance(self.value, list | tuple):
            return list(values.values())
        with suppress(ValueError):  # Only Python's syntax tells numbers from text.
            return float(self.value) if isinstance(self.value, str) else values or self.value
        return self.value

    def get(self, key: str, default: Any = None, flag: str = "") -> Any:
        """Return an entry's plain value; or the default, if there is none or the user gave the flag."""
        try:
            value = self.at(key).plain(key, flag)
        except InputError:
            if flag not in self.source.given.flags:
                raise
            return default
        return default if value is None else value

    def rows(self, key: str, default: Any = None, flag: str = "") -> Rows:
        """Return an entry as groups of numbers above 0. A flat list is one group."""
        if (value := self.get(key, default, flag)) is None:
            raise InputError(f"{self.place}: {key} is missing here")
        try:
            return parse_rows(value, key)
        except InputError as error:
            raise InputError(f"{self.at(key).place}: {str(error)[:200]}") from None

    def numbers(self, key: str, default: Any = None, flag: str = "") -> tuple[float, ...]:
        """Return an entry as a flat list of numbers above 0."""
        return sum(self.rows(key, default, flag), ())

    def number(self, key: str, default: Any = None, flag: str = "", *, most: float = 1e6) -> float:
        """Return an entry as one number from 0 to `most`."""
        value = self.get(key, default, flag)
        try:
            if 0 <= float(value) <= most:
                return float(value)
        except TypeError, ValueError, OverflowError:
            pass
        got = "it is missing" if value is None else f"got {quoted(str(value))}"
        raise InputError(f"{self.at(key).place}: {key} must be a number from 0 to {most:,.0f}; {got}")

    def is_true(self, key: str, default: bool = False) -> bool:
        """Return an entry as a switch, in the spelling of YAML, Python or protobuf."""
        return str(self.get(key, default)).lower() in ("true", "yes", "on", "t", "1", "1.0")

    def word(self, key: str, default: str = "") -> str:
        """Return an entry as text."""
        return str(self.get(key, default))

    def refuse_others(self, known: Collection[str]) -> None:
        """Refuse a generator with an entry that is not known, since that may change its anchors."""
        for key, node in self.children.items():
            if node and key not in known:
                raise InputError(
                    f"{node.place}: anchorjax cannot follow {quoted(str(key))} in an anchor generator. Name "
                    "the nearest preset with --model and --format, and give your values with --sizes, "
                    "--scales and --ratios"
                )


def merged(base: Node, own: Node) -> Node:
    """Return a config's values over those that it inherits. Dicts merge, unless they hold `_delete_`."""
    if not isinstance(own.value, dict):
        return own
    if base.value is CODE and not own.is_true("_delete_"):
        return base
    kept = base.value if isinstance(base.value, dict) and not own.is_true("_delete_") else {}
    new = {key: merged(kept[key], node) if key in kept else node for key, node in own.value.items()}
    return replace(own, value={key: node for key, node in (kept | new).items() if key != "_delete_"})


class Family:
    """Reads the files that a config inherits from, within limits.

    Args:
        read: Returns all the values of one file. It calls `inherited` for the file's bases.
        locate: Returns the path of a base that is not named by its path, or else the name as it is.
    """

    def __init__(self, read: Callable[[Source, Family], Node], locate: Callable[[str], str] = str) -> None:
        self._read, self._locate, self._open, self._count = read, locate, list[str](), 0

    def inherited(self, source: Source, names: Sequence[Node]) -> Node:
        """Return the values of a file's bases, each over those before it."""
        values = Node({}, source, 0, 0)
        self._open.append(os.path.realpath(source.path))
        for name in names:
            path = source.path.parent / as_path(self._locate(str(name.plain("the base's name"))))
            self._count += 1
            if "\0" in str(path) or not os.path.lexists(path):
                raise InputError(
                    f"{name.place}: the base {str(path)[:200]!r} was not found. Keep this config beside its "
                    "bases, or give the whole config that training saves in its output folder"
                )
            if os.path.realpath(path) in self._open or self._count > MOST_BASES:
                raise InputError(f"{name.place}: the bases form a circle, or pass the limit of {MOST_BASES}")
            values = merged(values, self._read(replace(Source.read(path), given=source.given), self))
        self._open.pop()
        return values


def base_names(node: Node) -> list[Node]:
    """Return the nodes of an entry that names one file or a list of them."""
    return list(node.value) if isinstance(node.value, list | tuple) else [node] if node else []


def moved_bases(names: Sequence[Node], target: Path) -> list[Edit]:
    """Return the edits with which a copy of a config, in the folder of `target`, finds the same bases."""
    edits, folder = [], target.parent.resolve()
    for name in names:
        home, path = name.source.path.parent.resolve(), Path(name.value)
        if home != folder and not path.is_absolute() and (home / path).exists():
            moved = Path(os.path.relpath((home / path).resolve(), folder)).as_posix()
            edits.append(Edit(name.start, name.end, repr(moved)))
    return edits


def literal(value: Any, entry: str = "{}: {}", braces: str = "{{{}}}") -> str:
    """Return a value as YAML and Python both read it. Text is taken as it is.

    >>> literal({"a": [(1, 2.5), 1e-05]}, "{}={}", "dict({})")
    'dict(a=[(1, 2.5), 0.00001])'
    """
    if isinstance(value, dict):
        return braces.format(", ".join(entry.format(k, literal(v, entry, braces)) for k, v in value.items()))
    if isinstance(value, list | tuple):
        inner = ", ".join(literal(each, entry, braces) for each in value)
        return f"[{inner}]" if isinstance(value, list) else f"({inner})"
    return np.format_float_positional(value, trim="0") if isinstance(value, float) else str(value)


def holds(node: Node, value: Any) -> bool:
    """Return whether a node already has this number, or these lists of numbers."""
    if isinstance(value, list | tuple):
        nodes = node.value if isinstance(node.value, list | tuple) else None
        return nodes is not None and len(nodes) == len(value) and all(map(holds, nodes, value, strict=True))
    try:
        return not node if value is None else float(node.value) == value
    except TypeError, ValueError:
        return False


def replacing(node: Node, value: Any) -> list[Edit]:
    """Return the edits that give a node a value: number by number if possible, which keeps the comments."""
    if holds(node, value):
        return []
    parts = list(node.children.values())
    marks = [node.start, *(mark for part in parts for mark in (part.start, part.end)), node.end]
    is_spelled_out = all(part.source is node.source for part in parts) and all(
        first <= second for first, second in pairwise(marks)
    )
    if isinstance(value, list | tuple) and len(parts) == len(value) > 0 and is_spelled_out:
        return [edit for both in zip(parts, value, strict=True) for edit in replacing(*both)]
    indent = "  " if node.source.text.startswith("-", node.start) else ""  # YAML lets only a "-" stand there.
    return [Edit(node.start, node.end, indent + literal(value))]


def in_place(
    root: Node, source: Source, changes: Mapping[Keys, Any], shared: Collection[int] = ()
) -> tuple[list[Edit], dict[Any, Any]]:
    """Return the edits to values that the file itself holds, and the other changes as nested dicts.

    Args:
        root: Its values, with those that it inherits.
        source: The file.
        changes: The new values, by the keys that lead to them.
        shared: Where values start that must not be edited, since they serve something else too.
    """
    edits, rest = set[Edit](), dict[Any, Any]()
    for keys, value in changes.items():
        if holds(node := root.at(*keys), value):
            continue
        if node.source is source and node.start < node.end and node.start not in shared:
            edits.update(replacing(node, value))
        else:
            parent = rest
            for key in keys[:-1]:
                parent = parent.setdefault(key, {})
            parent[keys[-1]] = value
    return list(edits), rest


def appended(source: Source, lines: Sequence[str]) -> list[Edit]:
    """Return the edit that adds lines at the end of a file."""
    end, gap = len(source.text), "" if source.text.endswith(("\n", "\r")) else source.newline
    return [Edit(end, end, gap + "".join(line + source.newline for line in lines))] if lines else []
