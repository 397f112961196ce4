"""Read a model's settings from lists, or from text as people type it."""

import re
from typing import Any

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.grid import positive_numbers
from anchorjax.search.parametrisation import Rows


def parse_rows(given: Any, name: str) -> Rows:
    """Return groups of numbers, from nested lists or from text. A flat list is one group.

    >>> parse_rows("((32, 40), (64, 80))", "sizes") == parse_rows("32,40; 64,80", "sizes")
    True
    >>> parse_rows("0.5 1 2", "ratios"), parse_rows("2 2,1/4", "ratios")
    (((0.5, 1.0, 2.0),), ((2.0,), (2.0, 0.25)))
    """
    if isinstance(given, str):
        text = re.sub(r"\s*([,/])\s*", r"\1", given)
        groups = re.split(r"[][();]" if re.search(r"[][();]", text) or "," not in text else r"\s", text)
        try:
            given = [[_fraction(word) for word in group.replace(",", " ").split()] for group in groups]
        except ValueError, ZeroDivisionError:
            raise InputError(
                f'{name} must be numbers, such as "0.5,1,2" or "2; 2,3"; got {given!r}'
            ) from None
        given = [group for group in given if group]
    nested = np.iterable(given) and any(map(np.iterable, given))
    rows = tuple(positive_numbers(row, name) for row in (given if nested else [given]))
    if not all(rows):
        raise InputError(f"{name} must hold at least one number; got {given!r}")
    return rows


def parse_strides(given: object) -> tuple[int, ...]:
    """Return rising strides, from a list or from text."""
    steps = sum(parse_rows(given, "strides"), ())
    if any(step % 1 for step in steps) or list(steps) != sorted(set(steps)) or len(steps) > 16:
        raise InputError(f"strides must be at most 16 whole numbers, rising; got {given!r}")
    return tuple(map(int, steps))


def _fraction(word: str) -> float:
    numerator, slash, denominator = word.partition("/")
    return float(numerator) / (float(denominator) if slash else 1)


def parse_anchors(text: str) -> np.ndarray:
    """Return (k, 2) anchors from text, with any of the separators and brackets that configs use.

    >>> parse_anchors("10,13 16,30").tolist() == parse_anchors("- [10, 13, 16, 30]  # P3/8").tolist()
    True
    """
    words = re.sub(r"#.*|anchors\s*[:=]|-\s+(?=\[)|[][(),;x×]", " ", text).split()
    try:
        return np.array(words, dtype=float).reshape(-1, 2)
    except ValueError:
        raise InputError(f'anchors must be pairs of numbers, such as "10,13 16,30"; got {text!r}') from None
