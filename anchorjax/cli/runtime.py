"""Set JAX up for one short command. The library itself changes none of JAX's settings."""

import os
from typing import TYPE_CHECKING

import platformdirs

from anchorjax.cli.label_flags import LabelFlags
from anchorjax.detectors.protocol import Detector
from anchorjax.report.progress import progress

if TYPE_CHECKING:
    from anchorjax.labels import Dataset


def prepare(labels: LabelFlags, detector: Detector) -> "Dataset":
    """Read the labels, and only then start JAX, so that a mistake in them is reported at once."""
    with progress("Reading labels"):
        data = labels.load(detector.resize)
    start_jax()
    return data


def start_jax() -> None:
    """Import JAX, with a cache of compiled programs and with GPU memory taken only as it is needed."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    if not os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("anchorjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
