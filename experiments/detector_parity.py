"""Compare aj.yolo, aj.ssd and aj.pyramid with YOLOv5, torchvision and MMDetection, in results and in speed.

Run it in the peers' environment (`make peers`), from the repository's root:

    .venv-peers/bin/python -m experiments.detector_parity [LABELS]

The exit status is 1 if any result disagrees.
"""

import argparse
import importlib
import math
import statistics
import sys
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from anchorjax.base.errors import InputError
from experiments.measure import keep_peers_offline, machine, print_table, timed, warm_seconds
from experiments.parity.cases import Case, generated_boxes, real_boxes

FAMILIES = ("yolo", "ssd", "generators")
TOLERANCE = 1e-5
ROUNDS = 5
HEADER = ("Work", "Peer", "Difference", "First call, ms", "Warm, ms", "Peer, ms", "Speed-up")


def difference(pairs: Iterable[tuple[Any, Any]]) -> float:
    """Return the worst difference as a share of its array's scale; infinite for a wrong index or shape."""
    worst = []
    for ours, theirs in ((np.asarray(ours), np.asarray(theirs)) for ours, theirs in pairs):
        if ours.shape != theirs.shape or not np.isfinite(ours).all():
            return math.inf
        if theirs.dtype.kind in "iu":
            worst.append(0.0 if np.array_equal(ours, theirs) else math.inf)
        else:
            worst.append(np.abs(ours - theirs).max(initial=0) / np.abs(theirs).max(initial=1e-30))
    return float(np.max(worst))


def compare(case: Case, *, timing: bool) -> tuple[float, list[str]]:
    """Return a case's difference, and its row of the table."""
    import torch

    def ours() -> Any:
        return jax.block_until_ready(case.ours())

    first, result = timed(ours)
    # On several threads, which of two colliding writes PyTorch keeps is left to chance.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    gap = difference(case.pairs(result, case.theirs()))
    torch.set_num_threads(threads)
    row = [case.name, case.peer, f"{gap:.0e}" if gap else "0"]
    if not timing:
        return gap, row
    rounds = [[warm_seconds(work, least_repeats=1) for work in (ours, case.theirs)] for _ in range(ROUNDS)]
    warm, peer = map(statistics.median, zip(*rounds, strict=True))
    missed = f" (under {case.least_speedup:g}×)" if peer / warm < case.least_speedup else ""
    times = [f"{first * 1e3:.0f}", f"{warm * 1e3:.2f}", f"{peer * 1e3:.2f}"]
    return gap, [*row, *times, f"{peer / warm:.1f}×{missed}"]


def main() -> int:
    """Print the table, and return the exit status."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("labels", nargs="?", help="any labels that anchorjax reads; else boxes are generated")
    parser.add_argument("--batch", type=int, default=32, help="images in a batch (default: 32)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=FAMILIES, help="one family of detectors")
    parser.add_argument("--quick", action="store_true", help="compare results, and time nothing")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    try:
        batch = (
            real_boxes(options.labels, options.batch, rng)
            if options.labels
            else generated_boxes(options.batch, rng)
        )
    except InputError as error:
        parser.error(str(error))
    print(machine("torch", "torchvision", "yolov5", "mmdet"))
    print(
        f"{batch.mask.sum():,} boxes on {options.batch} images, padded to {batch.mask.shape[1]} each, "
        f"{f'from {options.labels}' if options.labels else 'generated'}; seed {options.seed}"
    )
    keep_peers_offline()
    failed = []

    def rows() -> Iterable[list[str]]:
        for family in [options.only] if options.only else FAMILIES:
            for case in importlib.import_module(f"experiments.parity.{family}").cases(batch, rng):
                gap, row = compare(case, timing=not options.quick)
                failed.extend([] if gap <= TOLERANCE else [case.name])
                yield row

    print_table(HEADER[:3] if options.quick else HEADER, rows())
    print(
        f"\nThese disagree: {'; '.join(failed)}"
        if failed
        else f"\nAll agree to {TOLERANCE:g} of their scale."
    )
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
