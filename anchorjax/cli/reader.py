"""Read labels on another core while JAX starts. Both hold the interpreter, so it takes a process."""

import contextlib
import multiprocessing
import pickle
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import IO, TYPE_CHECKING, Any

from anchorjax.errors import InputError

if TYPE_CHECKING:
    from anchorjax.labels import Dataset


def read_during(read: Callable[[], "Dataset"], *chores: Callable[[], object]) -> "Dataset":
    """Return what `read` does. Meanwhile, do as many of the chores, in order, as there is time for."""
    if sys.platform != "linux" or "jax" in sys.modules:  # Only there, and only before JAX, is a fork safe.
        return read()
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    context.Process(target=_send, args=(read, ours, theirs), daemon=True).start()
    theirs.close()
    for chore in chores:
        if not ours.poll(0.02):
            chore()
    try:
        with _stream(ours, "rb") as stream:
            data, validation = pickle.load(stream)
    except (EOFError, OSError, pickle.UnpicklingError):
        return read()  # The reader died: let it do so here, where the cause shows.
    return replace(_unpacked(data), read_validation=partial(_unpacked, validation))


def _unpacked(outcome: Any) -> Any:
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def _send(read: Callable[[], "Dataset"], unused: Connection, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command hears it, and ends this process.
    unused.close()
    with contextlib.suppress(Exception):
        data = _attempt(read)
        validation = None if isinstance(data, InputError) else _attempt(data.validation)
        with _stream(pipe, "wb") as stream:
            pickle.dump([_packed(data), _packed(validation)], stream, protocol=5)


def _stream(pipe: Connection, mode: str) -> IO[Any]:
    """Return a pipe as a file. Pickled through that, arrays are not copied into one great message."""
    return open(pipe.fileno(), mode, closefd=False)


def _attempt(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except InputError as error:
        return InputError(str(error))


def _packed(outcome: Any) -> Any:
    """Return what can be pickled: a data set's way of reading its validation split cannot."""
    return outcome if isinstance(outcome, InputError | None) else replace(outcome, read_validation=None)
