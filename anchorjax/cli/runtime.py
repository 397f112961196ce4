"""Set JAX up for one short command. The library itself changes none of JAX's settings."""

import contextlib
import os
import re
from functools import cache
from typing import TYPE_CHECKING

from anchorjax.cli.label_flags import LabelFlags
from anchorjax.cli.reader import read_during
from anchorjax.detectors.protocol import Detector
from anchorjax.errors import InputError
from anchorjax.report.progress import progress

if TYPE_CHECKING:
    from anchorjax.labels import Dataset


def prepare(labels: LabelFlags, detector: Detector, device: str | None = None) -> "Dataset":
    """Read the labels and start JAX. If the labels take long, the fit's programs are made ready too."""
    start = cache(lambda: start_jax(device))
    with progress("Reading labels"):
        data = read_during(lambda: labels.load(detector.resize), start, lambda: _rehearse(detector))
    start()
    return data


def _rehearse(detector: Detector) -> None:
    from anchorjax import reviews  # noqa: F401
    from anchorjax.fitting import fit

    with contextlib.suppress(InputError):  # The real run reports it.
        fit([[20, 20]], model=detector)


def start_jax(device: str | None = None) -> None:
    """Import JAX, with a cache of compiled programs and with GPU memory taken only as it is needed."""
    from anchorjax.cli.cache import use_compile_cache

    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    use_compile_cache()
    _choose(device)


def _choose(device: str | None) -> None:
    """Open the device that is named, or else the one that JAX would."""
    import jax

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
