"""Reach label files within stated limits: listing, reading, unpacking and decoding."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from anchorjax.errors import InputError

LARGEST_FILE = 16 << 30  # Unpacked too. Objects365's JSON is about 6 GB.
LARGEST_IMAGE_FILE = 256 << 20  # For a file that labels one image.
GREATEST_PACKING = 200  # Labels pack about 5 to 20 times. Held to only past LARGEST_IMAGE_FILE.
HEAD = 1 << 16
_GZIP = b"\x1f\x8b"
_OPEN = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_CLUTTER = frozenset({"__MACOSX", "__pycache__", "node_modules", "site-packages"})


class NotLabelsError(InputError):
    """A sound file that holds something other than boxes. In a folder it is passed over."""


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Turn a failure to read or unpack `path` into an `InputError` that names it."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is truncated or corrupt: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def utf8(data: bytes) -> bytes:
    """Return text as UTF-8 with no byte-order mark. Bytes of other code pages stay, as escapes."""
    if data.isascii() and 0 not in data[:2]:
        return data
    return data.decode(json.detect_encoding(data), "backslashreplace").encode()


def read_head(path: str) -> bytes:
    """Return the first 64 KiB of a file, unpacked."""
    with naming(path), open(path, "rb") as file:
        return (gzip.open(file) if file.peek(2)[:2] == _GZIP else file).read(HEAD)


def read_bytes(path: str, limit: int = LARGEST_FILE) -> bytes:
    """Return a whole file, unpacked if it is gzipped.

    Raises:
        InputError: It cannot be read, is corrupt, or is larger than `limit`.
    """
    try:  # Most label files are tiny, and this takes a third of the time that `open` does.
        handle = os.open(path, _OPEN)
        try:
            data = os.read(handle, HEAD)
        finally:
            os.close(handle)
        if len(data) < HEAD and data[:2] != _GZIP:
            return data
    except OSError:
        pass  # It fails again below, with its name.
    with naming(path), open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit >> 20:,} MiB for such a file")
        if os.read(file.fileno(), 2) != _GZIP:
            os.lseek(file.fileno(), 0, os.SEEK_SET)
            return file.read()
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        chunks, size, packed = [], 0, gzip.open(file)
        while chunk := packed.read(1 << 24):
            chunks.append(chunk)
            size += len(chunk)
            if size > min(limit, max(LARGEST_IMAGE_FILE, GREATEST_PACKING * file.tell())):
                raise InputError(
                    f"{path} unpacks past the limit of {limit >> 20:,} MiB, or of {GREATEST_PACKING} "
                    "times its own size"
                )
        return b"".join(chunks)


def read_text(path: str, limit: int = LARGEST_FILE) -> str:
    """Return a whole file as text."""
    return utf8(read_bytes(path, limit)).decode()


def extension(name: str) -> str:
    """Return a file name's extension in lower case, with no dot and looking past `.gz`."""
    base, dot, last = name.lower().removesuffix(".gz").rpartition(".")
    return last if dot and base and "/" not in last else ""


def walk(folder: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder under `folder` once, in order, with its files' names; nothing hidden is entered."""
    seen, waiting, links = set(), [folder], list[str]()
    while waiting or links:
        folder = waiting.pop() if waiting else links.pop(0)  # A real folder goes before a link to it.
        real = os.path.realpath(folder)
        if real in seen:
            continue
        seen.add(real)
        names, below = [], []
        with naming(folder), os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name
                if name[0] == ".":
                    continue
                if entry.is_file(follow_symlinks=False) or os.path.isfile(entry):
                    names.append(name)
                elif name not in _CLUTTER and os.path.isdir(entry) and os.access(entry, os.R_OK):
                    below.append(entry)
        below.sort(key=lambda entry: entry.name)
        waiting += [entry.path for entry in reversed(below) if not entry.is_symlink()]
        # A link to a folder above would bring in everything that lies beside this one.
        links += [
            entry.path
            for entry in below
            if entry.is_symlink() and not real.startswith(os.path.join(os.path.realpath(entry), ""))
        ]
        yield folder, sorted(names)
