"""What the benchmarks share: timing, a record of the machine, and tables."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from importlib import metadata
from typing import TypeVar

Value = TypeVar("Value")


def timed(work: Callable[[], Value], *, repeats: int = 1, warm_up: bool = False) -> tuple[float, Value]:
    """Return the median seconds that `work` takes, and its last result. It must wait for its own results."""
    if warm_up:
        work()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), value


def machine(*packages: str) -> str:
    """Describe the processor, JAX's device, and the versions of Python, JAX and `packages`."""
    import jax

    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("anchorjax", "jax", *packages))
    return (
        f"{os.cpu_count()} {platform.machine()} cores, device {jax.devices()[0].device_kind}; "
        f"Python {platform.python_version()}, {versions}"
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def keep_peers_offline() -> None:
    """Stop YOLOv5 from reaching for the network. Call it before importing the peers."""
    os.environ.update(YOLO_OFFLINE="True", YOLOv5_AUTOINSTALL="false")
