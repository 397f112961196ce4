"""The one reader of JSON that holds a record for each image. An `Export` says where a tool keeps what."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import batched, chain, compress, repeat
from typing import Any, NamedTuple

import msgspec
import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.files import LARGEST_FILE, LARGEST_IMAGE_FILE, corrupt, read_bytes, utf8
from anchorjax.labels.documents import decode_json, is_json_lines, parse_json, require_shallow
from anchorjax.labels.origins import NO_AREA, some_files
from anchorjax.labels.paths import label_stems
from anchorjax.labels.reading import NO_BOX, UNNAMED, Reading, bounds, corners, encode, numbers, split_by_size
lazy from anchorjax.labels.text_table import json_rows

_BATCH = 48  # Records are decoded a few at a time, so that memory and the cycle collector's work stay small.
_WRONG_SHAPE = (TypeError, AttributeError, LookupError, ValueError, ArithmeticError)
_Container = list[msgspec.Raw] | dict[str, msgspec.Raw]


class Outline(NamedTuple):
    """The points x, y, x, y, … of a shape, none if it has no area, and whether they are a rotated box."""

    points: Sequence[Any] = ()
    rotated: bool = False


@dataclass(frozen=True)
class Export:
    """Where one tool's JSON keeps what.

    A path is keys joined by dots, and `a|b` means `b` wherever `a` is absent.

    Attributes:
        objects: The path from a record to the list of its objects.
        image: The path to the image's name. Without one, the image is named after the file.
        size: The paths to the image's width and height.
        label: The path from an object to its class.
        box: The path from an object to its box.
        keys: The keys of the box's four numbers. Without them, the box is a list.
        layout: What those numbers mean.
        percent: Whether they are percentages of the image.
        area: The path to the object's area.
        skip: For each reason to leave an object out, a path and the values that show it.
        names: The path from a record to a table of class names by number.
        within: The keys of a file that may hold its records; "" is the file itself. Records that are kept
            by key become `{"key": …, "value": …}`.
        adapt: Turns a record into one that the paths can describe.
        outline: Reads an object that has no plain box, given the image's width and height too.
        turn: The path to an angle. An object that has one is read by `outline`.
    """

    objects: str
    image: str = ""
    size: tuple[str, ...] = ()
    label: str = "label"
    box: str = ""
    keys: str = ""
    layout: str = "xywh"
    percent: bool = False
    area: str = ""
    skip: Mapping[str, tuple[str, tuple[Any, ...]]] = field(default_factory=dict)
    names: str = ""
    within: tuple[str, ...] = ()
    adapt: Callable[[Any], Any] | None = None
    outline: Callable[[Any, float, float], Outline] | None = None
    turn: str = ""

    def __call__(self, files: Sequence[str]) -> Reading:
        """Read files of this export."""
        gathered = _Gathered(self, files)
        waiting = chain.from_iterable(map(gathered.records_of, range(len(files))))
        for batch in batched(waiting, _BATCH, strict=False):
            gathered.add(*zip(*batch, strict=True))
        return gathered.reading()


def _at(nodes: Sequence[Any], path: str) -> Sequence[Any]:
    """Return what a path leads to from each node; None where it leads nowhere."""
    first, _, others = path.partition("|")
    found = nodes
    for key in filter(None, first.split(".")):
        try:
            found = list(map(dict.get, found, repeat(key)))
        except TypeError:
            found = [node.get(key) if type(node) is dict else None for node in found]
    if others and None in found:
        pairs = zip(found, _at(nodes, others), strict=True)
        return [other if value is None else value for value, other in pairs]
    return found


def _text(value: Any) -> str:
    """Return a name. Of a list or a table of choices, the first counts."""
    while value and isinstance(value, list | dict):
        key = next(iter(value))
        value = key if isinstance(value, list) or value[key] is True else value[key]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None or isinstance(value, list | dict) else str(value).strip()


def _texts(values: Sequence[Any]) -> Sequence[str]:
    """Return `_text` of each value, quickly where they are text or numbers, alone or the first of several."""
    kinds = set(map(type, values))
    if kinds == {list} and all(values):
        return _texts([value[0] for value in values])
    if kinds == {dict} and all(values):
        firsts = list(map(next, map(iter, map(dict.values, values))))
        if set(map(type, firsts)) == {str}:
            return _texts(firsts)
    if kinds == {str}:
        return list(map(str.strip, values))
    if kinds <= {str, int}:
        return list(map({value: _text(value) for value in set(values)}.get, values))  # type: ignore[arg-type]
    return list(map(_text, values))


def _decoded(path: str, texts: Sequence[Any], lines: Sequence[int] | None = None) -> Iterator[Any]:
    """Yield the value of each JSON text."""
    for at in range(0, len(texts), _BATCH):
        batch, values = texts[at : at + _BATCH], []
        with suppress(InputError):
            values = parse_json(path, b"[" + b",".join(batch) + b"]")
        if len(values) != len(batch):  # One is damaged: find out which.
            places = [f"{path}, line {line}" for line in lines[at : at + _BATCH]] if lines else repeat(path)
            values = list(map(parse_json, places, map(bytes, batch), strict=False))
        yield from values


def _in_document(path: str, data: bytes, within: Sequence[str]) -> Iterator[Any]:
    try:
        top = decode_json(path, data, _Container)
        key = next((key for key in within if not key or key in top), None) if isinstance(top, dict) else ""
        top = [data] if key is None else parse_json(path, bytes(top[key]), _Container) if key else top
    except msgspec.ValidationError as error:
        raise corrupt(path, error) from None
    if isinstance(top, list):
        return _decoded(path, top)
    values = _decoded(path, list(top.values()))
    return ({"key": key, "value": value} for key, value in zip(top, values, strict=True))


def _records(path: str, within: Sequence[str], limit: int) -> tuple[Iterator[Any], Sequence[int] | None]:
    """Return the records of JSON, of JSON lines or of a table with JSON in cells, and any lines they have."""
    data = utf8(read_bytes(path, limit))
    start = re.match(rb"\s*([\[{]|$)", data)
    if start and not is_json_lines(data):
        if start[1] == b"{" and not within:
            require_shallow(path, data)
            return iter([parse_json(path, data)]), None
        return _in_document(path, data, within), None
    require_shallow(path, data)
    if start:
        texts = data.splitlines()
        lines = [line for line, text in enumerate(texts, 1) if text and not text.isspace()]
        texts = [texts[line - 1] for line in lines]
    else:
        texts, lines = json_rows(path, data)
    return _decoded(path, texts, lines), lines


class _Gathered:
    """The columns of an export's files, gathered a batch of records at a time."""

    def __init__(self, export: Export, files: Sequence[str]) -> None:
        self.export, self.files, self.stems = export, files, label_stems(files)
        self.units = ["annotation"] * len(files)
        self.class_names: dict[str, Any] = {}
        self.records: dict[str, list[Any]] = {key: [] for key in ("file", "line", "name", "count", "size")}
        self.objects: dict[str, list[Any]] = {key: [] for key in ("box", "label", "area", *export.skip)}
        self.outlines: dict[int, tuple[float, ...] | None] = {}
        self.quads: dict[int, Sequence[float]] = {}

    def records_of(self, file: int) -> Iterator[tuple[Any, int, int]]:
        """Return each record of a file with the file's index, and its line or 0."""
        limit = LARGEST_FILE if self.export.image else LARGEST_IMAGE_FILE
        records, lines = _records(self.files[file], self.export.within, limit)
        if lines is not None:
            self.units[file] = "line"
        return zip(records, repeat(file), lines or repeat(0))

    def _adapted(self, records: Sequence[Any], files: Sequence[int], lines: Sequence[int]) -> list[Any]:
        adapted: list[Any] = []
        try:
            adapted.extend(map(self.export.adapt, records))  # type: ignore[arg-type]
        except _WRONG_SHAPE:
            at = len(adapted)
            place = self.files[files[at]] + (f", line {lines[at]}" if lines[at] else "")
            raise InputError(
                f"{place}: a record lacks its format's fields: {str(records[at])[:80]}"
            ) from None
        return adapted

    def add(self, records: Sequence[Any], files: Sequence[int], lines: Sequence[int]) -> None:
        """Gather some records. Those with neither a name nor a list of objects describe no image."""
        export = self.export
        if export.adapt:
            records = self._adapted(records, files, lines)
        for table in _at(records, export.names) if export.names else ():
            self.class_names |= table if isinstance(table, dict) else {}
        names = _texts(_at(records, export.image)) if export.image else [""] * len(records)
        lists = _at(records, export.objects)
        if set(map(type, lists)) != {list}:
            is_image = [bool(name) or type(some) is list for name, some in zip(names, lists, strict=True)]
            columns: Any = records, files, lines, names, lists
            records, files, lines, names, lists = (list(compress(column, is_image)) for column in columns)
            lists = [some if type(some) is list else [some] if some else [] for some in lists]
        counts = list(map(len, lists))
        sizes = np.full((len(records), 2), np.nan)
        for axis, path in enumerate(export.size):
            sizes[:, axis] = numbers(_at(records, path), 1)[:, 0]
        added: tuple[Any, ...] = files, lines, names, counts, [sizes]
        for column, values in zip(self.records.values(), added, strict=True):
            column += values
        self._add_objects(list(chain.from_iterable(lists)), sizes.repeat(counts, axis=0))

    def _add_objects(self, objects: list[Any], sizes: np.ndarray) -> None:
        export, into = self.export, self.objects
        held = _at(objects, export.box)
        if export.keys:
            boxes = np.column_stack([numbers(_at(held, key), 1) for key in export.keys.split()])
        else:
            boxes = numbers([*chain(*[b if type(b) is list and len(b) == 4 else NO_BOX for b in held])], 4)
        if export.outline:
            odd = np.isnan(boxes).any(axis=1)
            if export.turn:
                odd |= abs(numbers(_at(objects, export.turn), 1)[:, 0]) > 0
            for row, size in zip(np.flatnonzero(odd).tolist(), sizes[odd].tolist(), strict=True):
                self._add_outline(len(into["label"]) + row, objects[row], size)
        into["box"].append(boxes)
        into["label"] += map(sys.intern, _texts(_at(objects, export.label)))
        into["area"] += _at(objects, export.area) if export.area else ()
        for reason, (path, values) in export.skip.items():
            into[reason] += map(values.__contains__, _at(objects, path))

    def _add_outline(self, row: int, shape: Any, size: list[float]) -> None:
        try:
            points, rotated = self.export.outline(shape, *size)  # type: ignore[misc]
            self.outlines[row] = bounds(points) if len(points) else None
        except _WRONG_SHAPE:
            self.outlines[row] = NO_BOX
        else:
            if rotated and len(points) == 8:
                self.quads[row] = points

    def _images(self) -> tuple[np.ndarray, list[str], np.ndarray, np.ndarray]:
        """Return each record's image, and the images' names, sizes and files."""
        files = np.array(self.records["file"], np.int64)
        names = self.records["name"]
        if not all(names):
            alone = np.bincount(files)[files] == 1
            names = [
                name or self.stems[files[row]] + ("" if alone[row] else f" {row + 1}")
                for row, name in enumerate(names)
            ]
        keys = files * len(names) + encode(names)[0]
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
        sizes = np.concatenate([np.zeros((0, 2)), *self.records["size"]])
        index, names, sizes = split_by_size(index, [names[row] for row in first.tolist()], sizes)
        image_file = np.zeros(len(names), np.int64)
        image_file[index] = files
        return index, names, sizes, image_file

    def reading(self) -> Reading:
        """Return all that was gathered."""
        export, counts = self.export, self.records["count"]
        boxes, layout = np.concatenate([np.zeros((0, 4)), *self.objects["box"]]), export.layout
        skip = {reason: np.array(self.objects[reason], bool) for reason in export.skip}
        flat = skip.setdefault(NO_AREA, np.zeros(len(boxes), bool))
        flat[[row for row, box in self.outlines.items() if box is None]] = True
        drawn = {row: box for row, box in self.outlines.items() if box and box is not NO_BOX}
        boxes[list(self.outlines)] = np.nan
        if drawn:
            boxes, layout = corners(boxes, layout), "points"
            boxes[list(drawn)] = list(drawn.values())
        index, names, sizes, image_file = self._images()
        image_index, lines = index.repeat(counts), np.array(self.records["line"], np.int64).repeat(counts)
        files = image_file[image_index]
        class_index, labels = encode(self.objects["label"])
        merged, class_names = encode(_text(self.class_names.get(label, label)) or UNNAMED for label in labels)
        empty = [self.files[file] for file in np.setdiff1d(np.arange(len(self.files)), image_file)]
        reading = Reading(
            self.files,
            boxes,
            np.where(lines, lines, np.arange(len(files)) - np.searchsorted(files, files) + 1),
            image_index,
            names,
            merged[class_index],
            class_names,
            sizes,
            skip,
            unit=tuple(self.units),
            layout=layout,
            percent=export.percent,
            area=numbers(self.objects["area"], 1)[:, 0] if export.area else None,
            image_file=image_file,
            notes=some_files("Files that lie among the labels but hold none", empty),
        )
        reading.add_quads(self.quads)
        return reading
