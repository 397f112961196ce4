"""Read labels on another core while JAX starts. Both hold the interpreter, so it takes a process."""

import contextlib
import multiprocessing
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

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
        outcome = ours.recv()
    except (EOFError, OSError):
        return read()  # The reader died: let it do so here, where the cause shows.
    if isinstance(outcome, InputError):
        raise outcome
    data, validation = outcome
    return replace(data, read_validation=lambda: validation)


def _send(read: Callable[[], "Dataset"], unused: Connection, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command hears it, and ends this process.
    unused.close()
    with contextlib.suppress(Exception):
        try:
            data, validation = read(), None
        except InputError as error:
            pipe.send(InputError(str(error)))
            return
        with contextlib.suppress(InputError):
            validation = data.validation()
        pipe.send(
            [None if each is None else replace(each, read_validation=None) for each in (data, validation)]
        )
