"""Progress on standard error, for work that takes long enough to wonder about."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """Say what is being done, and for how long: on one changing line in a terminal, and rarely in a log."""
    done, started, terminal = threading.Event(), time.monotonic(), sys.stderr.isatty()

    def report() -> None:
        wait = 0.5 if terminal else 3.0
        while not done.wait(wait):
            line = f"{doing}... {time.monotonic() - started:.0f} s"
            print(
                f"\r{line}" if terminal else line, end="" if terminal else "\n", file=sys.stderr, flush=True
            )
            wait *= 1 if terminal else 2
        if terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        done.set()
        reporter.join()
