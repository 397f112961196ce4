"""Files that point to YOLO labels: Ultralytics' yaml, Darknet's `.data`, and lists of images."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from anchorjax.errors import InputError
from anchorjax.labels.documents import corrupt
from anchorjax.labels.files import extension, read_text, walk
from anchorjax.labels.paths import IMAGE_FOLDERS, Finder, image_stem, readings_of, split_name, split_path
from anchorjax.labels.recognise import DARKNET_DATA, YAML

LARGEST_MANIFEST = 1 << 20
_NAME_FILES = ("classes.txt", "_darknet.labels", "labels.txt")
_SIDE_FILE = re.compile(
    r"(\w*[_-])?(class(es)?([_-]?names)?|labels|names|labelmap|readme(\..*)?|licen[cs]e|requirements)\.txt",
    re.IGNORECASE,
)


def is_side_file(name: str) -> bool:
    """Tell whether a name is one that tools give to a text file of something other than boxes."""
    return not name[-5:-4].isdigit() and bool(_SIDE_FILE.fullmatch(name))


def _load_yaml(path: str) -> Any:
    from ruamel.yaml import YAML as Loader  # noqa: N811
    from ruamel.yaml import YAMLError

    text = read_text(path, LARGEST_MANIFEST)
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


def labels_of_list(path: str) -> list[str]:
    """Return the label files of the images in a list. Images that have none are left out."""
    finder, home = Finder(), os.path.dirname(path) or "."
    stems = defaultdict(list)
    for line in read_text(path).splitlines():
        if line := line.strip().strip('"'):
            folder, name = split_path(line)
            stems[folder].append(f"{image_stem(name)}.txt")
    files: list[str] = []
    for written, names in stems.items():
        for base, parts in (*readings_of(written, [home]), (home, ["labels"]), (home, [])):
            found = [
                os.path.join(folder, name)
                for folder in list(label_folders(finder, base, parts))
                for listing in [finder.listing(folder)]
                for wanted in names
                if (name := listing.get(wanted) or listing.get(wanted.lower()))
            ]
            if found:  # Of a label in `labels/` and one beside the image, the first counts.
                files += {os.path.basename(file): file for file in reversed(found)}.values()
                break
    return sorted(set(map(os.path.normpath, files)))


@dataclass
class Manifest:
    """A data set's own description.

    Attributes:
        entries: Its keys, with splits under their usual names.
    """

    path: str
    entries: dict[str, Any]
    finder: Finder = field(default_factory=Finder)

    @classmethod
    def read(cls, path: str, kind: str) -> "Manifest":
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
    def names(self) -> dict[int, str]:
        """The classes' names by number."""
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

    @property
    def pose_length(self) -> int | None:
        """How many fields a row has, if the labels are poses."""
        match self.entries.get("kpt_shape"):
            case [str(points), "2" | "3" as values] if re.fullmatch(r"\d{1,5}", points):
                return 5 + int(points) * int(values)
        return None

    def _labels_at(self, written: str) -> list[str]:
        for base, parts in readings_of(written, self._homes):
            for found in label_folders(self.finder, base, parts):
                if os.path.isfile(found):
                    return labels_of_list(found)
                files = [
                    os.path.join(folder, name)
                    for folder, names in (walk(os.path.normpath(found)) if os.path.isdir(found) else ())
                    for name in names
                    if name[-4:].lower() == ".txt" and not is_side_file(name)
                ]
                if files:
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
                    f"{self.path}: {split} is {path}, but no YOLO label files are there, in the matching "
                    "labels folder, or beside this file"
                )
            files += found
        return list(dict.fromkeys(files))


def hints_near(file: str) -> tuple[dict[int, str], int | None]:
    """Return the class names and pose length that the files near a YOLO label file state."""
    finder, folder, names = Finder(), os.path.abspath(file), dict[int, str]()
    for _ in range(3):  # A data set's files lie at most so far above its labels.
        folder = os.path.dirname(folder)
        for name in dict.fromkeys(
            name for key, name in finder.listing(folder).items() if key[-4:] != ".txt" or key in _NAME_FILES
        ):
            path, kind = os.path.join(folder, name), extension(name)
            if (
                name[0] == "."
                or kind not in ("yaml", "yml", "data", "names", "txt", "labels")
                or not os.path.isfile(path)
            ):
                continue
            try:
                if kind == "names" or name.lower() in _NAME_FILES:
                    names = names or _names_in(path)
                elif kind in ("yaml", "yml", "data"):
                    manifest = Manifest.read(path, DARKNET_DATA if kind == "data" else YAML)
                    if "train" in manifest.entries and "names" in manifest.entries:
                        return names or manifest.names, manifest.pose_length
            except InputError:
                continue  # The boxes can be read without it.
    return names, None
