"""Replace a file in one step, keeping a copy of what it held."""

import os
import secrets
import shutil
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from anchorjax.base.errors import InputError

WRITING = threading.Lock()  # Whoever ends the process at once takes this first, so as to leave no half file.
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def _naming(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}. Nothing was changed") from None


def require_saveable(target: Path) -> None:
    """Raise `InputError` if `save` is bound to fail, or would override the file's own protection."""
    with _naming(target):
        real = Path(os.path.realpath(target))
        if not real.parent.is_dir():
            raise OSError(f"there is no folder {real.parent}")
        if os.path.lexists(real):
            mode = real.stat().st_mode
            if not stat.S_ISREG(mode):
                raise OSError("it is a folder" if stat.S_ISDIR(mode) else "it is not a regular file")
            if not (mode & _ANY_WRITE and os.access(real, os.W_OK)):  # Root passes `access` regardless.
                raise OSError("it is read-only")
        if not os.access(real.parent, os.W_OK | os.X_OK):
            raise OSError("its folder is read-only")


def save(target: Path, data: bytes, *, like: Path | None = None, keep_old: bool = True) -> Path | None:
    """Make `data` the content of `target`, through any link, and return the copy of its old content.

    Args:
        target: The file. If it exists it keeps its permissions and, where the system allows, its owner.
        data: Its new content.
        like: The file whose permissions a new target gets, with write permission for its owner.
        keep_old: Whether to copy the old content to NAME.bak.

    Raises:
        InputError: A step failed. The folder is then as it was.
    """
    real, backup = Path(os.path.realpath(target)), None
    with _naming(target), WRITING:
        old = real.read_bytes() if real.exists() else None
        if old == data:
            return None
        staged = real.with_name(f".anchorjax-{secrets.token_hex(8)}")
        handle = os.open(staged, _CREATE, 0o666 if old is None and like is None else 0o600)
        try:
            _fill(handle, data)
            if old is not None:
                _copy_attributes(real, staged)
                os.utime(staged)
            elif like:
                staged.chmod(like.stat().st_mode & 0o777 | stat.S_IWUSR)
            if old is not None and keep_old:
                handle, backup = _create_backup(real)
                _fill(handle, old)
                _copy_attributes(real, backup)
            staged.replace(real)
        finally:
            if staged.exists():  # Once it has moved, the backup must stay whatever interrupts.
                staged.unlink()
                if backup:
                    backup.unlink()
    return backup


def _fill(handle: int, data: bytes) -> None:
    with os.fdopen(handle, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(handle)


def _copy_attributes(original: Path, copy: Path) -> None:
    status = original.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError, AttributeError):  # Only root may give a file away, and Windows has no chown.
            os.chown(copy, owner, group)
    shutil.copystat(original, copy)


def _create_backup(original: Path) -> tuple[int, Path]:
    """Create NAME.bak, or else NAME.bak2 and so on: an earlier backup is never overwritten."""
    numbers = count(2)
    path = original.with_name(f"{original.name}.bak")
    while True:
        try:
            return os.open(path, _CREATE, 0o600), path
        except FileExistsError:
            path = original.with_name(f"{original.name}.bak{next(numbers)}")
