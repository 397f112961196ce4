"""How work is cut up for the device that JAX will use."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_IN_FLIGHT = 4


def current_device() -> Any:
    """Return the device that computations go to."""
    device = jax.default_device.value
    return jax.devices(device)[0] if device is None or isinstance(device, str) else device


def device_name() -> str:
    """Return that device as people know it: `cpu`, or `gpu:0 (NVIDIA H100)`."""
    device = current_device()
    return "cpu" if on_cpu() else f"{device.platform}:{device.id} ({device.device_kind})"


def on_cpu() -> bool:
    """Return whether computations go to the CPU."""
    return current_device().platform == "cpu"


def _as_argument(values: Any) -> np.ndarray:
    """Return a small array as a compiled program takes it fastest: NumPy's, with floats in 32 bits."""
    array = np.asarray(values)
    return array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array


def as_arguments(tree: Any) -> Any:
    """Return a pytree of small arrays that several calls will take. An accelerator is sent them once."""
    tree = jax.tree.map(_as_argument, tree)
    return tree if on_cpu() else jax.device_put(tree)


def chunk_length(boxes: int) -> int:
    """Return how many boxes to score in one call. Each length is a compiled program, so there are few."""
    if on_cpu():
        return 1 << 14
    return 1 << 16 if boxes <= 1 << 19 else 1 << 20


def fetch_each(work: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    """Return each job's result on the host.

    A few threads keep an accelerator, or several cores, busy. Each waits for its result, which bounds memory.
    """
    if len(jobs) < _IN_FLIGHT:
        return jax.device_get([work(job) for job in jobs])
    # Copied, since a mere view of a result holds on to far more memory than its own.
    return list(in_threads(lambda job: jax.tree.map(np.array, work(job)), jobs, _IN_FLIGHT))


def in_threads(work: Callable[[Any], Any], jobs: Iterable[Any], threads: int) -> Iterator[Any]:
    """Yield each job's result in order, from threads that work ahead on the caller's device."""
    device = jax.default_device.value

    def placed(job: Any) -> Any:
        with jax.default_device(device):  # Each thread has its own.
            return work(job)

    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(placed, jobs)


def map_rows(function: Callable[[Any], Any], rows: Any, *, in_turn: bool) -> Any:
    """Apply a function to each row of a pytree.

    A CPU is fastest on one row at a time, which stays in its nearest cache; an accelerator on all at once.
    """
    return jax.lax.map(function, rows) if in_turn else jax.vmap(function)(rows)


def fold_rows(function: Callable[[Any], tuple[Any, Any]], rows: Any, *, in_turn: bool) -> tuple[Any, Any]:
    """Like `map_rows`, for a function that returns a pair: the first are summed, the second stacked."""
    if not in_turn:
        terms, kept = jax.vmap(function)(rows)
        return jax.tree.map(lambda each: each.sum(axis=0), terms), kept
    function = jax.jit(function)  # Traced once, for its shapes and for the loop.
    shapes, _ = function.eval_shape(jax.tree.map(lambda each: each[0], rows))

    def add(total: Any, row: Any) -> tuple[Any, Any]:
        terms, kept = function(row)
        return jax.tree.map(jnp.add, total, terms), kept

    return jax.lax.scan(add, jax.tree.map(lambda each: jnp.zeros(each.shape, each.dtype), shapes), rows)


def row_width(k: int) -> int:
    """Return how many boxes make a row: from 4,096 matches on, XLA sums with a library that starts slowly."""
    return next((width for width in (256, 128, 64) if k * width < 4096), 32)
