"""Files that point to YOLO labels: Ultralytics' yaml, Darknet's `.data`, and lists of images."""

# Paths stay text, because a `Path` costs as much to build as a label file does to read.
# ruff: noqa: PTH100, PTH112, PTH113, PTH118, PTH120

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

lazy from ruamel.yaml import YAML as Loader
lazy from ruamel.yaml import YAMLError

from anchorjax.base.errors import InputError
from anchorjax.base.files import corrupt, extension, read_text, too_deep_at, walk
from anchorjax.labels.paths import (
    IMAGE_FOLDERS,
    Finder,
    fold,
    image_stem,
    readings_of,
    side_files,
    split_name,
    split_path,
)
from anchorjax.labels.recognise import DARKNET_DATA, FORMATS, YAML, recognise

LARGEST_MANIFEST = 1 << 20
_DEEPEST = 256
_NAME_FILES = ("classes.txt", "_darknet.labels", "labels.txt")
_KINDS = {"yaml": YAML, "yml": YAML, "data": DARKNET_DATA}
_DESCRIPTIONS = (".yaml", ".yml", ".data", ".names")
_MOST_DESCRIPTIONS = 8  # In one folder.


class Hints(NamedTuple):
    """What YOLO rows do not say: the classes' names by number, and a row's length if the rows are poses."""

    names: dict[int, str]
    pose_length: int | None = None


def _load_yaml(path: str) -> Any:
    text = read_text(path, LARGEST_MANIFEST)
    if too_deep_at(text, _DEEPEST) is not None:
        raise corrupt(path, RecursionError())
    try:  # The base loader builds only text, lists and maps: no tag is run, and a class `no` stays "no".
        loader = Loader(typ="base", pure=True)
        loader.allow_duplicate_keys = True
        return loader.load(text.expandtabs(2))
    except (YAMLError, RecursionError, TypeError, ValueError, AssertionError) as error:
        raise corrupt(path, error) from None


def _names_in(path: str) -> dict[int, str]:
    return dict(enumerate(filter(None, map(str.strip, read_text(path, LARGEST_MANIFEST).splitlines()))))


def label_folders(finder: Finder, base: str, parts: list[str]) -> Iterator[str]:
    """Yield the folders that may hold the labels of a folder of images, which itself may be absent."""
    yield from finder.twins(base, parts, IMAGE_FOLDERS, ["labels"])
    if found := finder.descend(base, parts):
        yield found


def _labels_among(finder: Finder, folders: list[str], names: list[str]) -> list[str]:
    """Return, for each name that some folder has, its path in the first such folder."""
    found: dict[str, str] = {}
    for folder in reversed(folders):
        listing, prefix = finder.listing(folder), os.path.normpath(folder) + os.sep
        found |= {
            name: prefix + real for name in names if (real := listing.get(name) or listing.get(fold(name)))
        }
    return list(found.values())


def _labels_under(folder: str) -> list[str]:
    files = []
    for below, names in walk(os.path.normpath(folder)):
        prefix = os.path.join(below, "")
        aside = {name for name in side_files(names) if recognise(prefix + name) != "yolo"}
        files += [prefix + name for name in names if name[-4:].lower() == ".txt" and name not in aside]
    return files


def labels_of_list(path: str, notes: list[str]) -> list[str]:
    """Return the label files of the images in a list. Images that have none are left out, with a note."""
    finder, home = Finder(), os.path.dirname(path) or "."
    names_by_folder = defaultdict(list)
    for line in read_text(path).splitlines():
        if line := line.strip().strip('"'):
            folder, name = split_path(line)
            names_by_folder[folder].append(f"{image_stem(name)}.txt")
    files, listed, lacking = list[str](), 0, 0
    for written, names in names_by_folder.items():
        meanings = (*readings_of(written, [home]), (home, ["labels"]), (home, []))
        tries = (_labels_among(finder, list(label_folders(finder, *meaning)), names) for meaning in meanings)
        files += (found := next(filter(None, tries), []))
        listed += len(set(names))
        lacking += len(set(names)) - len(found)
    if lacking:
        notes.append(f"{lacking:,} of the {listed:,} images listed in {path} have no label file")
    return sorted(set(files))


@dataclass
class Manifest:
    """A data set's own description.

    Attributes:
        entries: Its keys, with splits under their usual names.
        notes: What was found while its splits were looked for.
    """

    path: str
    entries: dict[str, Any]
    finder: Finder = field(default_factory=Finder)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: str, kind: str) -> Manifest:
        """Read a file of the kind `YAML` or `DARKNET_DATA`."""
        if kind == YAML:
            entries = _load_yaml(path)
        else:
            lines = [line.partition("=") for line in read_text(path, LARGEST_MANIFEST).splitlines()]
            entries = {key: value.strip().strip("\"'") for key, _, value in lines}
        items = entries.items() if isinstance(entries, dict) else ()
        given = {key.strip(): value for key, value in items if isinstance(key, str)}
        return cls(
            path, {split_name(key): value for key, value in given.items() if value not in ("", "~", "null")}
        )

    @property
    def _homes(self) -> list[str]:
        """The folders that relative paths may start from."""
        home, root = os.path.dirname(self.path) or ".", self.entries.get("path")
        if not isinstance(root, str):
            return [home]
        meanings = [*readings_of(root, [home]), *readings_of(f"datasets/{root}", [home])]
        roots = [os.path.normpath(found) for meaning in meanings if (found := self.finder.descend(*meaning))]
        return [*dict.fromkeys(roots), home]

    @property
    def hints(self) -> Hints:
        """What it says of its rows."""
        return Hints(self._names(), self._pose_length())

    def _names(self) -> dict[int, str]:
        names = self.entries.get("names")
        if isinstance(names, str):
            paths = (self.finder.descend(*meaning) for meaning in readings_of(names, self._homes))
            return next((_names_in(path) for path in paths if path and os.path.isfile(path)), {})
        pairs = names.items() if isinstance(names, dict) else enumerate(names or ())
        return {
            int(key): name
            for key, name in pairs
            if re.fullmatch(r"\d{1,5}", str(key)) and isinstance(name, str)
        }

    def _pose_length(self) -> int | None:
        match self.entries.get("kpt_shape"):
            case [str(points), "2" | "3" as values] if re.fullmatch(r"\d{1,5}", points):
                return 5 + int(points) * int(values)
        return None

    def _labels_at(self, written: str) -> list[str]:
        for base, parts in readings_of(written, self._homes):
            for found in label_folders(self.finder, base, parts):
                if os.path.isfile(found):
                    return [found] if recognise(found) in FORMATS else labels_of_list(found, self.notes)
                if os.path.isdir(found) and (files := _labels_under(found)):
                    return files
        return []

    def label_files(self, split: str) -> list[str]:
        """Return the label files of a split.

        Raises:
            InputError: There is no such split, or a path of it leads to no label file.
        """
        written = self.entries.get(split_name(split))
        paths = written if isinstance(written, list) else [written]
        if not paths or not all(isinstance(path, str) for path in paths):
            splits = ", ".join(name for name in ("train", "val", "test") if name in self.entries)
            hint = (
                f"; it has {splits}"
                if splits
                else ", so it is not a data set's file. A model's goes in --model"
            )
            raise InputError(f"{self.path} gives no path for the split {split!r}{hint}")
        files: list[str] = []
        for path in dict.fromkeys(paths):
            if not (found := self._labels_at(path)):  # type: ignore[arg-type]
                raise InputError(
                    f"{self.path}: {split} is {path}, but no label files are there, in the matching "
                    "labels folder, or beside this file"
                )
            files += found
        return list(dict.fromkeys(files))


def _hints_in(path: str) -> Hints | None:
    if not os.path.isfile(path):
        return None
    try:
        if extension(path) not in _KINDS:
            return Hints(_names_in(path))
        manifest = Manifest.read(path, _KINDS[extension(path)])
        return manifest.hints if {"train", "names"} <= set(manifest.entries) else None
    except InputError:
        return None  # The boxes can be read without it.


def hints_near(finder: Finder, file: str, root: str) -> Hints:
    """Return what the nearest files above a YOLO label file state, up to two folders above `root`."""
    folder, top = os.path.abspath(file), os.path.abspath(os.path.join(root, "..", ".."))
    names: dict[int, str] = {}
    while folder != top and folder != (folder := os.path.dirname(folder)):
        listing = finder.listing(folder)
        described = sorted(key for key in listing if key.endswith(_DESCRIPTIONS) and key[0] != ".")
        for key in (*described[:_MOST_DESCRIPTIONS], *filter(listing.__contains__, _NAME_FILES)):
            if hints := _hints_in(os.path.join(folder, listing[key])):
                names = names or hints.names
                if extension(key) in _KINDS:
                    return Hints(names, hints.pose_length)
    return Hints(names)
