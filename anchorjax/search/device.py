"""How work is cut up for the device that JAX will use."""

from collections.abc import Callable
from typing import Any

import jax


def on_cpu() -> bool:
    """Return whether computations go to the CPU."""
    device = jax.default_device.value
    return (jax.default_backend() if device is None else getattr(device, "platform", device)) == "cpu"


def map_rows(function: Callable[[Any], Any], rows: Any, *, in_turn: bool) -> Any:
    """Apply a function to each row of a pytree.

    A CPU is fastest on one row at a time, which stays in its nearest cache; an accelerator on all at once.
    """
    return jax.lax.map(function, rows) if in_turn else jax.vmap(function)(rows)
