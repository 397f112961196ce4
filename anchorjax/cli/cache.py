"""Keep compiled programs between commands. The cache only saves time: no fault in it stops a command."""

import contextlib
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import platformdirs
lazy import jax

_FAULT = re.compile(r"Error (reading|writing) persistent compilation cache entry for '(\w+)'")


def _folder() -> Path | None:
    """Return our own folder, unless the user has chosen one for JAX."""
    return None if os.environ.get("JAX_COMPILATION_CACHE_DIR") else platformdirs.user_cache_path("anchorjax")


def use_compile_cache() -> None:
    """Turn on JAX's persistent cache."""
    if folder := _folder():
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@contextlib.contextmanager
def repairing_cache() -> Iterator[None]:
    """Delete each entry that JAX warns of. It compiles that program anew, but never writes over the entry."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _FAULT.pattern)
        yield
    for each in caught:
        if not (fault := _FAULT.match(str(each.message))):
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
        elif folder := _folder():
            with contextlib.suppress(OSError):
                for entry in folder.glob(f"{fault[2]}-*"):
                    entry.unlink()
