"""The entry point of the `anchorjax` command."""

import atexit
import gc
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import NoReturn

lazy from click import ClickException

from anchorjax.base.saving import WRITING
lazy from anchorjax.base.text import printable
lazy from anchorjax.cli.app import app


def main() -> NoReturn:
    """Run the command. Every failure ends with one message and the status 2, because 1 means "replace"."""
    # A short process that is mostly imports: looking for cycles among them is a fifth of its time.
    gc.disable()
    # Handlers run last to first, so libraries clean up. Only Python's slow unloading of them is skipped.
    status = 2
    atexit.register(lambda: os._exit(status))
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        _end_on_ctrl_c()
    try:
        if sys.stdout is None:
            raise OSError("the standard output is closed")
        status = app(prog_name="anchorjax", standalone_mode=False) or 0
        sys.stdout.flush()
    except ClickException as error:
        error.show()
    except SystemExit:  # Click exits with 1 when a pipe is closed.
        _fail(OSError("nothing reads the output any more"))
    except BaseException as error:  # A panic in a Rust library is no `Exception`.
        _fail(error)
    sys.exit(status)


def _end_on_ctrl_c() -> None:
    """Let a thread hear it. Python's handler waits while JAX compiles, and Polars hides the default one."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    signal.signal(signal.SIGINT, lambda *_: None)

    def end() -> None:
        while reader.recv(1) != bytes([signal.SIGINT]):
            pass
        with WRITING:
            os._exit(128 + signal.SIGINT)

    threading.Thread(target=end, daemon=True).start()


def _fail(error: BaseException) -> NoReturn:
    cause = f"{type(error).__name__}: {error}" if not isinstance(error, OSError) else str(error)
    with suppress(Exception):
        print(f"error: anchorjax could not finish: {printable(cause)}", file=sys.stderr, flush=True)
    os._exit(2)  # A normal exit would try the broken output again, and change the status.


if __name__ == "__main__":
    main()
