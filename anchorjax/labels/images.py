"""Find the images that labels describe, and read their sizes from their headers."""

import os
import re
import struct
import warnings
from collections.abc import Iterator

import numpy as np

from anchorjax.labels.files import extension
from anchorjax.labels.paths import (
    IMAGE_EXTENSIONS,
    IMAGE_FOLDERS,
    LABEL_FOLDERS,
    Finder,
    image_stem,
    readings_of,
    split_path,
)
from anchorjax.labels.reading import Reading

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


def _pillow_size(path: str) -> tuple[int, int]:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS, guard = None, Image.MAX_IMAGE_PIXELS  # It guards decoding, and none is done.
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            # The PNG class would decode the pixels to look behind them. TIFF's size is upright already.
            turned = image.format != "TIFF" and Image.Image.getexif(image).get(_ORIENTATION) in _ON_ITS_SIDE
            return (image.height, image.width) if turned else image.size
    finally:
        Image.MAX_IMAGE_PIXELS = guard


def upright_size(path: str) -> tuple[int, int] | None:
    """Return an image's (width, height) once its EXIF orientation is applied; None if it is corrupt."""
    try:
        with open(path, "rb", buffering=0) as file:
            return _plain_size(file.read(4096)) or _pillow_size(path)
    except Exception:  # Pillow's plugins raise many kinds on a corrupt header.
        return None


class ImageFinder(Finder):
    """Finds images from the label file that names them."""

    def __init__(self) -> None:
        super().__init__()
        self.corrupt: list[str] = []
        self._images: dict[str, dict[str, str]] = {}
        self._places: dict[tuple[str, str, str], list[str]] = {}

    def images_in(self, folder: str) -> dict[str, str]:
        """Return a folder's images, each under its name and its stem, in lower case too."""
        if folder not in self._images:
            names = {
                key: name for key, name in self.listing(folder).items() if extension(key) in IMAGE_EXTENSIONS
            }
            self._images[folder] = {key.rpartition(".")[0]: name for key, name in names.items()} | names
        return self._images[folder]

    def _folders(self, home: str, written: str, title: str) -> Iterator[str | None]:
        """Yield where images may be: as written, beside the labels, or in a folder named like them."""
        if written:
            yield from (self.descend(*meaning) for meaning in readings_of(written, [home]))
        yield home
        twins = list(self.twins(home, [], LABEL_FOLDERS, IMAGE_FOLDERS))
        above = os.path.normpath(os.path.join(home, ".."))
        galleries = [self.descend(base, [name]) for base in (home, above) for name in IMAGE_FOLDERS]
        yield from twins
        for word in re.findall(r"[^\W_]+", title):  # instances_val2017.json labels val2017/
            yield from (self.descend(base, [word]) for base in (home, *galleries, above) if base)
        yield from galleries

    def size(self, home: str, name: str, title: str = "") -> tuple[int, int] | None:
        """Return the size of the image `name`, which the file `title` in the folder `home` labels."""
        written, name = split_path(name)
        key = home, written, title
        if key not in self._places:
            folders = dict.fromkeys(self._folders(*key))
            self._places[key] = [folder for folder in folders if folder and self.images_in(folder)]
        for folder in self._places[key]:
            images = self._images[folder]
            if found := images.get(name) or images.get(name.lower()) or images.get(image_stem(name).lower()):
                path = os.path.join(folder, found)
                size = upright_size(path)
                if size is None:
                    self.corrupt.append(path)
                return size
        return None

    def measure(self, reading: Reading, *, per_image: bool) -> None:
        """Fill in, from the images themselves, the sizes that a reading's labels do not give."""
        sizes = reading.image_size_wh = reading.sizes()
        home, title = os.path.split(reading.files[0])
        found = {}
        for image in np.flatnonzero(np.isnan(sizes[:, 0])).tolist():
            if per_image:
                home, title = reading.files[image].rpartition(os.sep)[0], ""
            if size := self.size(home or ".", reading.image_names[image], title):
                found[image] = size
        sizes[list(found)] = np.reshape(list(found.values()), (-1, 2))
