"""Set JAX up for one short command. The library itself changes none of JAX's settings."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

lazy import jax

from anchorjax.base.errors import InputError
from anchorjax.cli.cache import repairing_cache, use_compile_cache
from anchorjax.cli.label_flags import LabelFlags
from anchorjax.detectors.base import Detector
from anchorjax.report.progress import progress
lazy from anchorjax.labels import Dataset


@contextmanager
def prepared(labels: LabelFlags, detector: Detector, device: str | None = None) -> Iterator[Dataset]:
    """Yield the labels, with JAX ready for work on them."""
    with progress("Reading labels"):
        data = labels.load(detector.resize)
    start_jax(device)
    with repairing_cache():
        yield data


def start_jax(device: str | None = None) -> None:
    """Import JAX, with a cache of compiled programs and with GPU memory taken only as it is needed."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    use_compile_cache()
    _choose(device)


def _choose(device: str | None) -> None:
    """Open the device that is named, or else the one that JAX would."""
    named = re.fullmatch(r"(cpu|gpu|cuda|tpu)(?::(\d+))?", device.strip().lower()) if device else None
    if device is not None and not named:
        raise InputError(
            f"--device must be cpu, gpu or tpu, with a number if there are several (gpu:1); got {device!r}"
        )
    kind, number = (named[1].replace("cuda", "gpu"), int(named[2] or 0)) if named else (None, 0)
    if kind == "cpu":
        jax.config.update("jax_platforms", "cpu")  # So that no accelerator is even opened.
    try:
        devices = jax.devices(kind)
    except (RuntimeError, AssertionError) as error:  # JAX asserts that a platform in JAX_PLATFORMS is there.
        raise InputError(_absent(kind, error)) from None
    if number >= len(devices):
        raise InputError(f"there is no {kind}:{number}; JAX finds {len(devices)}, numbered from 0")
    if named:
        jax.config.update("jax_default_device", devices[number])


def _absent(kind: str | None, error: Exception) -> str:
    if platforms := os.environ.get("JAX_PLATFORMS"):
        way_out = "Unset that, or give --device cpu"
        return f"JAX finds no {kind or 'device'} under JAX_PLATFORMS={platforms}. {way_out}"
    if kind is None:
        return f"JAX cannot open its device, which --device cpu avoids: {error}"
    extra = "tpu" if kind == "tpu" else "cuda12 or cuda13"
    return f"JAX finds no {kind} here. It needs one, and anchorjax's extra {extra}"
