"""Keep compiled programs between commands. The cache only saves time: no fault in it stops a command."""

import contextlib
import os
import re
import warnings
from pathlib import Path
from typing import Any

import platformdirs

_FAULT = re.compile(r"Error (reading|writing) persistent compilation cache entry for '(\w+)'")


def use_compile_cache() -> None:
    """Turn on JAX's persistent cache, in the user's cache folder unless they have chosen one."""
    import jax

    chosen = os.environ.get("JAX_COMPILATION_CACHE_DIR")
    folder = Path(chosen or platformdirs.user_cache_dir("anchorjax"))
    jax.config.update("jax_compilation_cache_dir", chosen or str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    show = warnings.showwarning

    def mend(message: Warning | str, *details: Any, **more: Any) -> None:
        # JAX warns of an entry that it cannot read and compiles anew, but never writes over the entry.
        if not (fault := _FAULT.match(str(message))):
            show(message, *details, **more)
        elif not chosen:
            with contextlib.suppress(OSError):
                for entry in folder.glob(f"{fault[2]}-*"):
                    entry.unlink()

    warnings.filterwarnings("always", _FAULT.pattern)
    warnings.showwarning = mend
