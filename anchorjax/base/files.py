"""Reach files within stated limits: listing, reading, unpacking and decoding."""

# Paths stay text, because a `Path` costs as much to build as a label file does to read.
# ruff: noqa: PTH112, PTH113, PTH118, PTH123

import gzip
import io
import json
import os
import re
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from anchorjax.base.errors import InputError

LARGEST_FILE = 16 << 30  # Unpacked too. Objects365's JSON is about 6 GB.
LARGEST_IMAGE_FILE = 256 << 20  # For a file that labels one image.
GREATEST_PACKING = 200  # Labels pack about 5 to 20 times. Held to only past LARGEST_IMAGE_FILE.
FileName = str | os.PathLike[str]
HEAD = 1 << 16
_GZIP = b"\x1f\x8b"
_OPEN = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)  # A pipe must not hang.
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


def read_start(path: str, size: int) -> bytes:
    """Return up to `size` first bytes of a file, in a third of the time that `open` takes."""
    handle = os.open(path, _OPEN)
    try:
        return os.read(handle, size)
    finally:
        os.close(handle)


def read_head(path: str) -> bytes:
    """Return the first 64 KiB of a file, unpacked."""
    with naming(path), open(path, "rb") as file:
        return (gzip.open(file) if file.peek(2)[:2] == _GZIP else file).read(HEAD)


def _unpack(path: str, file: BinaryIO, limit: int) -> bytes:
    unpacked = io.BytesIO()
    with gzip.open(file) as packed:
        while unpacked.write(packed.read(1 << 24)):
            if unpacked.tell() > min(limit, max(LARGEST_IMAGE_FILE, GREATEST_PACKING * file.tell())):
                raise InputError(
                    f"{path} unpacks past the limit of {limit >> 20:,} MiB, or of {GREATEST_PACKING} "
                    "times its own size"
                )
    return unpacked.getvalue()


def read_bytes(path: str, limit: int = LARGEST_FILE) -> bytes:
    """Return a whole file, unpacked if it is gzipped.

    Raises:
        InputError: It cannot be read, is corrupt, or is larger than `limit`.
    """
    try:
        data = read_start(path, HEAD)
        if len(data) < HEAD and data[:2] != _GZIP:
            return data
    except OSError:
        pass  # It fails again below, with its name.
    with naming(path), open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit >> 20:,} MiB for such a file")
        is_packed = file.read(2) == _GZIP
        file.seek(0)
        return _unpack(path, file, limit) if is_packed else file.readall()


def read_text(path: str, limit: int = LARGEST_FILE) -> str:
    """Return a whole file as text."""
    return utf8(read_bytes(path, limit)).decode()


def extension(name: str) -> str:
    """Return a file name's extension in lower case, with no dot and looking past `.gz`."""
    base, dot, last = name.lower().removesuffix(".gz").rpartition(".")
    return last if dot and base and "/" not in last else ""


def walk(folder: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder under `folder` once, in order, with its files' names; nothing hidden is entered."""
    seen, waiting, links = set(), [(folder, os.path.realpath(folder))], deque[tuple[str, str]]()
    while waiting or links:
        folder, real = (
            waiting.pop() if waiting else links.popleft()
        )  # A real folder goes before a link to it.
        if real in seen:
            continue
        seen.add(real)
        names, others = list[str](), list[os.DirEntry[str]]()
        with naming(folder), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    names.append(entry.name)
                elif entry.name[0] != ".":
                    others.append(entry)
        names += [entry.name for entry in others if os.path.isfile(entry)]
        below = [entry for entry in others if entry.name not in _CLUTTER and os.path.isdir(entry)]
        below.sort(key=lambda entry: entry.name)
        # Only a link's real path is looked up, since that takes a call for each folder above it.
        waiting += [
            (each.path, os.path.join(real, each.name)) for each in below[::-1] if not each.is_symlink()
        ]
        targets = [(entry.path, os.path.realpath(entry)) for entry in below if entry.is_symlink()]
        # A link to a folder above would bring in everything that lies beside this one.
        links += [(path, target) for path, target in targets if not real.startswith(os.path.join(target, ""))]
        yield folder, sorted([name for name in names if name[0] != "."])


def corrupt(path: str, error: Exception) -> InputError:
    """Return the error for a file that its parser refused."""
    if isinstance(error, RecursionError):
        return InputError(f"{path} is nested past the limit of a few hundred levels")
    return InputError(f"{path} is truncated or corrupt: {' '.join(str(error).split())[:200]}")


def too_deep_at(yaml: str, deepest: int) -> int | None:
    """Return where brackets nest past a depth, if they do. A parser's time grows with the square of it."""
    depth = 0
    for mark in re.finditer(r"#[^\r\n]*|[][{}]", yaml):
        depth = max(depth + (mark[0] in "[{") - (mark[0] in "]}"), 0)
        if depth > deepest:
            return mark.start()
    return None


def as_path(name: FileName) -> Path:
    """Return a path, with a `~` expanded that the shell left alone, as it does in `--model=~/my.cfg`."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 (the method raises for an unknown user)
