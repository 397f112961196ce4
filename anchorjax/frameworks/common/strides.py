"""The stride of a layer's output: a number, or the reason that it cannot be known."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from anchorjax.base.errors import InputError

LARGEST_STRIDE = 4096


class Unknown(NamedTuple):
    """A stride that the file does not settle, with the place and the cause."""

    why: str


Stride = Fraction | Unknown


def scaled(stride: Stride, factor: Stride, place: str) -> Stride:
    """Return the stride after a layer that shrinks its input by `factor`."""
    if isinstance(stride, Unknown):
        return stride
    if isinstance(factor, Unknown):
        return factor
    after = stride * factor
    if after <= 0 or max(after.numerator, after.denominator) > LARGEST_STRIDE:
        return Unknown(f"{place}: the stride here is not between 1/{LARGEST_STRIDE} and {LARGEST_STRIDE}")
    return after


def joined(strides: Sequence[Stride], place: str) -> Stride:
    """Return the stride of concatenated inputs. They must share it, so one known input settles it."""
    known = sorted({stride for stride in strides if not isinstance(stride, Unknown)})
    if len(known) > 1:
        raise InputError(f"{place}: this layer joins inputs of different strides, {known[0]} and {known[-1]}")
    return known[0] if known else strides[0]


def head_stride(stride: Stride, place: str) -> int:
    """Return the stride of a head.

    Raises:
        InputError: It is unknown, or is not whole.
    """
    if isinstance(stride, Unknown):
        raise InputError(
            f"{stride.why}, so the model's strides cannot be derived. Name a preset that has the same "
            "strides with --model, give your anchors with --anchors, and paste the result"
        )
    if stride.denominator != 1:
        raise InputError(f"{place}: this head's stride comes to {stride}, which is not a whole number")
    return int(stride)
