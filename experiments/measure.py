"""What the benchmarks share: timing, a record of the machine, and tables."""

import math
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from importlib import metadata
from pathlib import Path
from unittest.mock import MagicMock

from anchorjax.synthetic import write_street_scenes


def timed[Value](
    work: Callable[[], Value], *, repeats: int = 1, warm_up: bool = False
) -> tuple[float, Value]:
    """Return the median seconds that `work` takes, and its last result. It must wait for its own results."""
    if warm_up:
        work()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), value


def warm_seconds(work: Callable[[], object], *, least_repeats: int = 3) -> float:
    """Return the median seconds of work that has run before. Quick work is repeated for 40 ms."""
    once, _ = timed(work)
    return timed(work, repeats=max(math.ceil(0.04 / once), least_repeats))[0]


def command_seconds(words: Sequence[object], folder: Path) -> float:
    """Return how long a new Python process takes, with `folder` as its working and its cache folder."""
    command, environment = [sys.executable, *map(str, words)], os.environ | {"XDG_CACHE_HOME": str(folder)}
    seconds, done = timed(
        lambda: subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    )
    is_verdict = done.returncode in (1, 3)
    if done.returncode and not is_verdict:
        raise SystemExit(done.stderr)
    return seconds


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
    """Keep the peers off the network, and importable. Call it before importing them."""
    os.environ.update(YOLO_OFFLINE="True", YOLOv5_AUTOINSTALL="false")
    # MMDetection imports its compiled operators, which mmcv-lite lacks and anchors never call.
    sys.modules.setdefault("mmcv._ext", MagicMock(__spec__=None))


def label_paths(given: Sequence[Path], folder: str) -> Sequence[Path]:
    """Return the label sets given; or generate one in `folder`, and say so."""
    if not given:
        print("No labels were given, so these figures are for generated ones.")
    return given or [write_street_scenes(Path(folder, "generated.csv"))]
