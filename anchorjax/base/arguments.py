"""Check what a caller passes, before any of it is traced."""

import sys
from numbers import Integral, Real
from typing import Any

import numpy as np

from anchorjax.base.errors import InputError

MOST_ANCHORS = 256
FARTHEST = 1e9  # No coordinate of a real box comes near this, and its square is far inside float32.
APART = 1.021  # Two anchors differ by 2% on some side, whichever of them is the measure.

Seed = Any  # A whole number, or a JAX key.


def as_numbers(values: object, name: str) -> np.ndarray:
    """Return a NumPy array of real numbers, without a copy where `values` is one already."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "fiu":
            return array
        if array.dtype.kind in "OVb":  # A data frame of mixed columns, bfloat16, or a mask.
            return array.astype(float)
    except TypeError, ValueError:
        pass
    hint = (
        "; to read labels, pass anchorjax.load(path)"
        if isinstance(values, str) or hasattr(values, "parts")
        else ""
    )
    raise InputError(f"{name} must be an array of numbers; got {type(values).__name__}{hint}")


def as_sizes(values: object, name: str) -> np.ndarray:
    """Return an (N, 2) array of widths and heights, all of them finite and above zero."""
    wh = as_numbers(values, name)
    if not wh.size:
        raise InputError(f"{name} is empty: it needs at least one (width, height) pair")
    if wh.ndim != 2 or wh.shape[1] != 2:
        raise InputError(f"{name} must have shape (N, 2), for width and height; got {wh.shape}")
    if not (wh.min() > 0 and wh.max() < np.inf):
        bad = np.flatnonzero(~((wh > 0) & (wh < np.inf)).all(axis=1))
        row = wh[bad[0]]
        faults = {"NaN": np.isnan(row), "infinite": np.isinf(row), "negative": row < 0, "zero": row == 0}
        fault = next(word for word, found in faults.items() if found.any())
        raise InputError(
            f"{name} must be finite and positive, but row {bad[0]} has a side that is {fault}: "
            f"{row.tolist()} ({len(bad):,} of {len(wh):,} rows are unusable)"
        )
    return wh


def as_weights(values: object, boxes: int) -> np.ndarray | None:
    """Return one weight for each box, on a scale that float32 can add up; or None for none."""
    if values is None:
        return None
    weights = as_numbers(values, "weights")
    if weights.shape != (boxes,):
        raise InputError(f"weights must have shape ({boxes},), one for each box; got {weights.shape}")
    if not (weights.min() >= 0 and 0 < (top := float(weights.max())) < np.inf):
        raise InputError("weights must be finite, not negative, and not all zero")
    return weights if 1e-6 < top < 1e6 and weights.dtype.itemsize >= 4 else weights / np.float64(top)


def as_whole(value: object, name: str, least: int, most: int) -> int:
    """Return a whole number from `least` to `most`."""
    value = _scalar(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(
            f"{name} must be a whole number of at least {least} and at most {most:,}; got {value!r}"
        )
    return int(value)


def as_real(value: object, name: str, least: float, below: float) -> float:
    """Return a number that is at least `least` and below `below`."""
    value = _scalar(value)
    if not isinstance(value, Real) or not least <= float(value) < below:
        raise InputError(f"{name} must be a number of at least {least:g} and below {below:g}; got {value!r}")
    return float(value)


def as_count(k: object) -> int:
    """Return a number of anchors."""
    return as_whole(k, "k", 1, MOST_ANCHORS)


def count_twins(anchors_wh: np.ndarray) -> np.ndarray:
    """Return how many pairs among (..., k, 2) anchors are not `APART`."""
    logs = np.log(anchors_wh)
    gaps = np.abs(logs[..., None, :] - logs[..., None, :, :]).max(axis=-1)
    return np.triu(gaps < np.log(APART), 1).sum(axis=(-2, -1))


def seeded(seed: Seed) -> np.random.Generator:
    """Return the random numbers of a seed. They are drawn on the host, so every device gets the same."""
    if hasattr(seed, "dtype") and "key" in str(seed.dtype) and np.shape(seed) == ():
        seed = sys.modules["jax"].random.key_data(seed)  # Whoever holds a key has imported JAX.
    if getattr(seed, "dtype", None) == np.uint32 and np.ndim(seed) == 1 and np.size(seed) in (2, 4):
        seed = int.from_bytes(np.asarray(seed)[-2:].astype(">u4").tobytes())  # The key of n is the seed n.
    return np.random.default_rng(as_whole(seed, "seed", 0, 2**64 - 1))


def _scalar(value: object) -> object:
    return np.asarray(value).item() if getattr(value, "shape", None) == () else value
