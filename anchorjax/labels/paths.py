"""Follow the paths that label files hold, which were often written on another machine."""

# Paths stay text, because a `Path` costs as much to build as a label file does to read.
# ruff: noqa: PTH100, PTH110, PTH111, PTH117, PTH118, PTH206, PTH208

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence

IMAGE_EXTENSIONS = frozenset("avif bmp dng gif heic jfif jp2 jpeg jpg mpo pgm png ppm tif tiff webp".split())
IMAGE_SUFFIX = rf"\.(?:{'|'.join(sorted(IMAGE_EXTENSIONS))})"  # As a pattern.
IMAGE_FOLDERS = ("images", "jpegimages", "image_2", "image", "imgs", "img")
LABEL_FOLDERS = tuple("labels annotations label_2 labeltxt label annotation xml xmls annots".split())
_SPLITS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_SIDE_FILE = re.compile(
    r"((\w*[_-])?(classes|class[_-]?names|train|val|valid|trainval|test)|labels|names|labelmap|readme(\..*)?"
    r"|licen[cs]e|requirements)\.txt",
    re.IGNORECASE,
)
_DEEPEST = 64  # Only so many of a path's last folders are looked for.


def side_files(names: Sequence[str]) -> set[str]:
    """Return those of some names that tools give to a text file of something other than boxes."""
    return {name for name in names if not name[-5:-4].isdigit() and _SIDE_FILE.fullmatch(name)}


def split_name(word: str) -> str:
    """Return the usual name of a split: `val` for `valid`, and so on."""
    return _SPLITS.get(word.lower(), word.lower())


def splits_in(path: str) -> set[str]:
    """Return the words of a path, each as `split_name` gives it."""
    return set(map(split_name, re.findall(r"[^\W\d_]+", path) + re.findall(r"[^\W_]+", path)))


def fold(name: str) -> str:
    """Return the one spelling of the names that Windows or macOS take for the same."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).lower()


def split_path(path: str) -> tuple[str, str]:
    """Return the folder and the name of a path that has either kind of slash."""
    folder, slash, name = path.replace("\\", "/").rpartition("/")
    return folder or slash, name


def image_stem(name: str) -> str:
    """Return an image's name without its folder and, if it has one, its extension."""
    name = split_path(name)[1]
    stem, _, last = name.rpartition(".")
    return stem if last.lower() in IMAGE_EXTENSIONS else name


def label_stems(files: Sequence[str]) -> list[str]:
    """Return the names of the images that these files label, one each."""
    return [file.rpartition(os.sep)[2].removesuffix(".gz").rsplit(".", 1)[0] for file in files]


class Finder:
    """Looks for files and folders whatever their letter case, listing each folder only once."""

    def __init__(self) -> None:
        self._listings: dict[str, dict[str, str]] = {}

    def listing(self, folder: str) -> dict[str, str]:
        """Return a folder's names, each under its `fold`; none if the folder is not there."""
        folder = os.path.abspath(folder)
        if folder not in self._listings:
            try:
                names = os.listdir(folder)
            except OSError, ValueError:
                names = []
            folded = map(str.lower if "".join(names).isascii() else fold, names)
            listing = self._listings[folder] = dict(zip(folded, names, strict=True))
            if len(listing) < len(names):  # Some differ only in case.
                listing |= {name: name for name in names}
        return self._listings[folder]

    def descend(self, base: str, parts: Sequence[str]) -> str | None:
        """Return the path that `parts` lead to from `base`, if it is there."""
        if os.path.exists(whole := os.path.join(base, os.sep.join(parts)) if parts else base):
            return whole
        for part in parts:
            if not os.path.lexists(os.path.join(base, part)):
                part = self.listing(base).get(fold(part), "")
                if not part:
                    return None
            base = os.path.join(base, part)
        return base if os.path.exists(base) else None

    def twins(self, base: str, parts: Sequence[str], old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
        """Yield the paths that exist once the last folder with an `old` name gets a `new` one."""
        whole = os.path.abspath(os.path.join(base, *parts)).split(os.sep)
        last = max((index for index, part in enumerate(whole) if part.lower() in old), default=0)
        for name in new if last else ():
            above = self.descend(whole[0] + os.sep, whole[1:last])
            if found := above and self.descend(above, [name, *whole[last + 1 :]]):
                yield found if os.path.isabs(base) else os.path.relpath(found)


def readings_of(written: str, homes: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield what a written path may mean, the likeliest first, as a base and the parts below it.

    That is the path as it stands, from each of `homes`; ever shorter ends of it, from the same; and both
    again from the working directory and the two folders above the last home.
    """
    written = os.path.expanduser(written.replace("\\", "/").replace("\0", ""))
    parts = [part for part in written.split("/") if part not in ("", ".")][-_DEEPEST:]
    above = [os.path.normpath(os.path.join(homes[-1], *[".."] * steps)) for steps in (1, 2)]
    if os.path.isabs(written):
        yield os.path.abspath(os.sep), parts
    else:
        yield from ((home, parts) for home in homes)
    ends = []
    for start in range(len(parts) + 1):
        # Plain `images` is not what `val/images` meant, nor is the home what `images/val` meant.
        if start and splits_in(parts[start - 1]) & {"train", "val", "test"} and len(parts) - start < 2:
            break
        ends.append(parts[start:])
    named = [end for end in ends if end]
    yield from ((home, end) for end in named if len(end) > 1 for home in homes)
    if not os.path.isabs(written) and parts:
        yield from ((base, parts) for base in (above[0], ".", above[1]))
    yield from ((home, end) for end in named if len(end) == 1 for home in homes)
    yield from ((above[0], end) for end in named)
