"""Sort the files under a folder by label format."""

# Paths stay text, because a `Path` costs as much to build as a label file does to read.
# ruff: noqa: PTH100, PTH118, PTH119, PTH120

import os
import re
from collections import defaultdict
from functools import cache
from itertools import chain

from anchorjax.base.errors import InputError
from anchorjax.base.files import extension, read_text, walk
from anchorjax.labels.paths import LABEL_FOLDERS, Finder, label_stems, side_files, split_name, splits_in
from anchorjax.labels.recognise import FORMATS, MANIFESTS, SIZES, recognise, refusal

Found = dict[str | None, list[str]]  # Files, by what `recognise` says of them.
_SAMPLE = 12
_PREDICTIONS = re.compile(
    r"(?:^|[/\\])(runs|det|detections|detection[-_]results|preds|predict\d*|predictions)[/\\]", re.IGNORECASE
)
_EXTENSIONS = {"yaml", "yml", "data", *(name for format in FORMATS.values() for name in format.extensions)}


def _sort_siblings(files: list[str], into: Found) -> None:
    """Sort one folder's files of one extension. Where each labels an image, a few speak for all."""
    step = len(files) // _SAMPLE + 1
    kinds: dict[str, str | None] = {}
    common: set[str | None] = set()
    for offset in range(step):  # Ever more are asked until one has boxes; all, if two formats show.
        sample = {file: recognise(file) for file in files[offset::step]}
        kinds |= sample
        common |= {kind for kind in sample.values() if kind in FORMATS and FORMATS[kind].per_image}
        if len(common) == 1:
            break
    # What is blank or unknown joins the others, whose reader names it if it is not theirs.
    default = min(common, key=lambda kind: list(FORMATS).index(str(kind)), default=None)
    apart = {file: kind for file, kind in kinds.items() if not default or kind not in (None, SIZES, default)}
    for file, kind in apart.items():
        into[kind].append(file)
    if default:
        into[default] += [file for file in files if file not in apart] if apart else files


def _by_extension(names: list[str]) -> dict[str, list[str]]:
    """Group the names that a label file might have."""
    groups = defaultdict(list, txt=[name for name in names if name.endswith(".txt")])
    for name in names if len(groups["txt"]) < len(names) else ():
        if not name.endswith((".txt", ".jpg", ".png")):
            groups[extension(name)].append(name)
    return {kind: sorted(names) for kind, names in groups.items() if names and kind in _EXTENSIONS}


def _sort_folder(folder: str, names: list[str], into: Found) -> None:
    prefix = os.path.join(folder, "")
    for some in _by_extension(names).values():
        aside = side_files(some)
        _sort_siblings([prefix + name for name in some if name not in aside], into)
        for name in sorted(aside):  # A name such as `labels.txt` is taken for boxes only on its own word.
            if kind := recognise(prefix + name):
                into[kind].append(prefix + name)


def _words(root: str, path: str) -> set[str]:
    """Return the words of a path, from the name of the folder `root` down."""
    return splits_in(os.path.basename(os.path.abspath(root)) + os.sep + path.removeprefix(root))


def scan(root: str) -> Found:
    """Return the files under a folder that might be labels, by what they are."""
    found: Found = defaultdict(list)
    for folder, names in walk(root):
        _sort_folder(folder, names, found)
    for name, format in FORMATS.items():  # A folder under `labels` may hold only blank or corrupt files.
        if format.per_image and found.get(name):
            lost = {
                file
                for file in found[None]
                if extension(file) in format.extensions
                and _words(root, os.path.dirname(file)).intersection(LABEL_FOLDERS)
            }
            found[name] += sorted(lost)
            found[None] = [file for file in found[None] if file not in lost]
    return {kind: files for kind, files in found.items() if files}


def without_predictions(root: str, found: Found) -> tuple[Found, list[str]]:
    """Leave out the folders in which detectors write, if labels lie elsewhere. Returns those folders too."""

    @cache
    def output_folder(folder: str) -> str | None:
        match = _PREDICTIONS.search(folder.removeprefix(root) + os.sep)
        return match and folder[: len(folder) - len(match.string) + 1 + match.end(1)]

    kept: Found = {}
    left_out = set[str]()
    for kind, files in found.items():
        folders = [output_folder(file.rpartition(os.sep)[0]) for file in files]
        left_out.update(filter(None, folders) if kind in FORMATS else ())
        if others := [file for file, folder in zip(files, folders, strict=True) if not folder]:
            kept[kind] = others
    return (kept, sorted(left_out)) if kept.keys() & FORMATS else (found, [])


def split_off_siblings(paths: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Part what a shell's `labels/*.txt` gives, by format, from the paths that stand alone."""
    names: dict[str, list[str]] = defaultdict(list)
    for folder, name in map(os.path.split, filter(os.path.isfile, paths)):
        names[folder].append(name)
    found: Found = defaultdict(list)
    for folder, some in names.items():
        _sort_folder(folder, some, found)
    siblings = {name: found[name] for name, format in FORMATS.items() if format.per_image and found[name]}
    taken = set(chain(*siblings.values()))
    if taken:  # The pattern may have caught a `classes.txt`.
        aside = {os.path.join(folder, name) for folder, some in names.items() for name in side_files(some)}
        taken |= aside.difference(*found.values())
    return siblings, [path for path in paths if path not in taken]


def files_of(found: Found, format: str, *, recognised: bool = True) -> list[str]:
    """Return a format's `recognised` files or, if there are none, all with its extensions that might be."""
    extensions = FORMATS[format].extensions
    return (recognised and found.get(format)) or sorted(
        file
        for kind, files in found.items()
        if kind not in MANIFESTS
        for file in files
        if extension(file) in extensions
    )


def in_split(root: str, files: list[str], split: str, *, per_image: bool) -> list[str]:
    """Return the files under a folder that VOC's image set, or else their own path, puts in a split."""
    wanted, finder = split_name(split), Finder()

    @cache
    def members(folder: str) -> set[str] | None:
        path = finder.descend(folder, ["..", "ImageSets", "Main", f"{wanted}.txt"])
        return set(map(str.strip, read_text(path).splitlines())) if path else None

    def belongs(file: str, stem: str) -> bool:
        folder = os.path.dirname(file)
        if per_image and (listed := members(folder or ".")) is not None:
            return stem in listed
        return wanted in _words(root, folder if per_image else file)  # An image may be of a train.

    return [file for file, stem in zip(files, label_stems(files), strict=True) if belongs(file, stem)]


def nothing_in(root: str, found: Found, wanted: str) -> InputError:
    """Return the error for a folder that has none of the labels wanted."""
    if other := [f"{len(files):,} {kind}" for kind, files in found.items() if kind]:
        return InputError(f"no {wanted} under {root}; the files there are {', '.join(other)}")
    unknown = found.get(None) or [
        os.path.join(folder, name)
        for folder, names in walk(root)
        for name in names
        if "record" in extension(name)
    ]
    return InputError(f"no {wanted} under {root}" + (f": {refusal(unknown[0])}" if unknown else ""))
