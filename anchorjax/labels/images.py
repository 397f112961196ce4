"""Find the images that labels describe, and read their sizes from their headers."""

# Paths stay text, because a `Path` costs as much to build as a label file does to read.
# ruff: noqa: PTH118

import base64
import io
import os
import re
import struct
import warnings
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
lazy from PIL import Image

from anchorjax.base.files import read_start
from anchorjax.labels.paths import (
    IMAGE_EXTENSIONS,
    IMAGE_FOLDERS,
    LABEL_FOLDERS,
    Finder,
    fold,
    image_stem,
    readings_of,
    split_path,
)
from anchorjax.labels.reading import Reading

_SUFFIXES = tuple(f".{extension}" for extension in IMAGE_EXTENSIONS)
_ORIENTATION = 0x0112
_ON_ITS_SIDE = (5, 6, 7, 8)
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def _plain_size(head: bytes) -> tuple[int, int] | None:
    """Return the size of a PNG or JPEG whose header has no EXIF, ten times as fast as Pillow does."""
    if head[:4] == b"\x89PNG" and head[12:16] == b"IHDR":
        pixels = head.find(b"IDAT")
        return struct.unpack_from(">II", head, 16) if pixels > 24 and b"eXIf" not in head[:pixels] else None
    at = 2 if head[:2] == b"\xff\xd8" else len(head)
    while at + 9 <= len(head) and head[at] == 0xFF and head[at + 1] not in (0xE1, 0xDA, 0xFF):
        if head[at + 1] in _JPEG_FRAMES:
            return head[at + 7] << 8 | head[at + 8], head[at + 5] << 8 | head[at + 6]
        at += 2 + (head[at + 2] << 8 | head[at + 3])
    return None


def _pillow_size(source: str | io.BytesIO) -> tuple[int, int]:
    Image.MAX_IMAGE_PIXELS, guard = None, Image.MAX_IMAGE_PIXELS  # It guards decoding, and none is done.
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(source) as image:
            # The PNG class would decode the pixels to look behind them. TIFF's size is upright already.
            turned = image.format != "TIFF" and Image.Image.getexif(image).get(_ORIENTATION) in _ON_ITS_SIDE
            return (image.height, image.width) if turned else image.size
    finally:
        Image.MAX_IMAGE_PIXELS = guard


def upright_size(path: str) -> tuple[int, int] | None:
    """Return an image's (width, height) once its EXIF orientation is applied; None if it is corrupt."""
    try:
        return _plain_size(read_start(path, 4096)) or _pillow_size(path)
    except Exception:  # Pillow's plugins raise many kinds on a corrupt header.
        return None


def embedded_size(text: bytes) -> tuple[int, int] | None:
    """Return what `upright_size` does, for an image that is held as a JSON string of base64."""
    try:
        return _pillow_size(io.BytesIO(base64.b64decode(text)))
    except Exception:
        return None


class ImageFinder(Finder):
    """Finds images from the label file that names them."""

    def __init__(self) -> None:
        super().__init__()
        self.corrupt: list[str] = []
        self._images: dict[str, dict[str, str]] = {}

    def _images_in(self, folder: str) -> dict[str, str]:
        """Return a folder's images, each under its key in `listing` and under that key's stem."""
        if folder not in self._images:
            listing = self.listing(folder)
            images = {key: listing[key] for key in sorted(key for key in listing if key.endswith(_SUFFIXES))}
            self._images[folder] = {key.rpartition(".")[0]: name for key, name in images.items()} | images
        return self._images[folder]

    def _folders(self, home: str, written: str, title: str) -> Iterator[str | None]:
        """Yield where the images may be that the file `title` in `home` says are in `written`."""
        if written:
            yield from (self.descend(*meaning) for meaning in readings_of(written, [home]))
        yield home
        yield from self.twins(home, [], LABEL_FOLDERS, IMAGE_FOLDERS)
        above = os.path.normpath(os.path.join(home, ".."))
        galleries = [self.descend(base, [name]) for base in (home, above) for name in IMAGE_FOLDERS]
        for word in re.findall(r"[^\W_]+", title):  # instances_val2017.json labels val2017/
            yield from (self.descend(base, [word]) for base in (home, *galleries, above) if base)
        yield from galleries

    def _size(self, folders: list[str], name: str) -> tuple[int, int] | None:
        for folder in folders:
            images = self._images[folder]
            if found := images.get(name) or images.get(fold(name)) or images.get(fold(image_stem(name))):
                if not (size := upright_size(folder + os.sep + found)):
                    self.corrupt.append(folder + os.sep + found)
                return size
        return None

    def measure(self, reading: Reading, *, per_image: bool) -> None:
        """Fill in, from the images themselves, the sizes that a reading's labels do not give."""
        sizes = reading.image_size_wh = reading.sizes()
        files, names = reading.files, reading.image_names
        file_index = reading.file_of_each_image().tolist()
        places = defaultdict(list)
        for image in np.flatnonzero(np.isnan(sizes[:, 0])).tolist():
            name = names[image]
            written = split_path(name)[0] if "/" in name or "\\" in name else ""
            home, _, title = files[file_index[image]].rpartition(os.sep)
            places[home, written, "" if per_image else title].append(image)
        for (home, written, title), images in places.items():
            candidates = dict.fromkeys(self._folders(home or ".", written, title))
            if folders := [folder for folder in candidates if folder and self._images_in(folder)]:
                found = [self._size(folders, split_path(names[image])[1]) for image in images]
                sizes[images] = [size or (np.nan, np.nan) for size in found]
