"""Sort the files under a folder by label format."""

import os
from collections import Counter, defaultdict

from anchorjax.errors import InputError
from anchorjax.labels.files import extension, read_text, walk
from anchorjax.labels.manifest import is_side_file
from anchorjax.labels.paths import Finder, label_stems, split_name, splits_in
from anchorjax.labels.recognise import FORMATS, recognise, refusal

_SAMPLE = 12
_EXTENSIONS = {"yaml", "yml", "data", *(name for format in FORMATS.values() for name in format.extensions)}


def _sort_files(files: list[str], forced: str | None) -> dict[str | None, list[str]]:
    """Sort one folder's files of one extension. Where each labels an image, a few speak for all."""
    kinds: dict[str, str | None] = {}
    step = len(files) // _SAMPLE + 1
    votes: Counter[str] = Counter()
    for offset in range(step):
        for file in files[offset::step]:
            kind = kinds[file] = recognise(file)
            if kind in FORMATS and FORMATS[kind].per_image:
                votes[kind] += 1
        if votes:
            break
    # Where two formats share the folder, every file is asked.
    common = next(iter(votes), None) if len(votes) == 1 else None
    if (
        forced
        and FORMATS[forced].per_image
        and not votes[forced]
        and not votes
        and extension(files[0]) in FORMATS[forced].extensions
    ):
        common = forced
    found = defaultdict(list)
    for file in files:
        kind = kinds.get(file) if common or file in kinds else recognise(file)
        found[kind or common or kind].append(file)
    return found


def scan(root: str, forced: str | None = None) -> dict[str | None, list[str]]:
    """Return the files under a folder by what `recognise` says of them."""
    found: dict[str | None, list[str]] = defaultdict(list)
    for folder, names in walk(root):
        by_extension, prefix = defaultdict(list), os.path.join(folder, "")
        for name in names:
            kind = "txt" if name.endswith(".txt") else extension(name)
            if kind in _EXTENSIONS:
                by_extension[kind, is_side_file(name)].append(prefix + name)
        for (_, aside), files in by_extension.items():
            if aside:  # A name such as `labels.txt` is taken for boxes only on the word of its content.
                for file in files:
                    found[recognise(file) or None].append(file)
                continue
            for format, some in _sort_files(files, forced).items():
                found[format] += some
    return found


def in_split(root: str, files: list[str], split: str) -> list[str]:
    """Return the files under a folder that VOC's image set, or else their own path, puts in a split."""
    wanted, finder = split_name(split), Finder()
    members: dict[str, set[str] | None] = {}
    kept = []
    for file, stem in zip(files, label_stems(files), strict=True):
        folder = os.path.dirname(file)
        if folder not in members:
            path = finder.descend(folder, ["..", "ImageSets", "Main", f"{wanted}.txt"])
            members[folder] = set(map(str.strip, read_text(path).splitlines())) if path else None
        listed = members[folder]
        if stem in listed if listed is not None else wanted in splits_in(file[len(root) :]):
            kept.append(file)
    return kept


def nothing_in(root: str, found: dict[str | None, list[str]], wanted: str) -> InputError:
    """Return the error for a folder that has none of the labels wanted."""
    other = [f"{len(files):,} {kind}" for kind, files in found.items() if kind in FORMATS]
    if other:
        return InputError(f"no {wanted} under {root}; the label files there are {', '.join(other)}")
    unknown = [*found.get(None, ()), *found.get("", ())] or [
        os.path.join(folder, name)
        for folder, names in walk(root)
        for name in names
        if "record" in extension(name)
    ]
    return InputError(f"no {wanted} under {root}" + (f": {refusal(unknown[0])}" if unknown else ""))
