"""Find the strides of a model's heads from its layers, some of which may be unknown."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.text import count, listed
from anchorjax.frameworks.common.source import Source

LARGEST_STRIDE, MOST_LAYERS = 4096, 4096
IMAGE = -1  # Where the first layer's input comes from.
ASK = "Give the strides with --strides, finest first, such as 8,16,32"


class Step(NamedTuple):
    """One layer.

    Attributes:
        place: Its file and line.
        inputs: The earlier layers that it takes. They must have the same stride.
        factor: It multiplies that stride by this.
        doubt: Why `factor` is only a guess, if it is.
        is_blind: Whether even its arguments do not support that guess.
        label: The stride that a comment gives it.
    """

    place: str
    inputs: Sequence[int]
    factor: float = 1
    doubt: str = ""
    is_blind: bool = False
    label: int | None = None


class _Graph:
    """Groups of layers whose strides are known relative to each other, as powers of two."""

    def __init__(self, layers: int) -> None:
        self.groups, self.powers = np.arange(layers + 1), np.zeros(layers + 1)

    def link(self, first: int, second: int, factor: float) -> bool:
        """Say that the second stride is `factor` times the first. Return False if it is known not to be."""
        gap = self.powers[first] + math.log2(factor) - self.powers[second]
        if self.groups[first] == self.groups[second]:
            return bool(abs(gap) < 1e-6)
        moved = self.groups == self.groups[second]
        self.powers[moved] += gap
        self.groups[moved] = self.groups[first]
        return True

    def add(self, steps: Iterable[tuple[int, Step]]) -> list[Step]:
        """Link layers with their inputs, and return those that contradict what is known."""
        return [step for index, step in steps for x in step.inputs if not self.link(x, index, step.factor)]

    def strides(self, layers: Sequence[int]) -> list[float]:
        """Return the strides of some layers, or nothing if one is not known."""
        if (self.groups[list(layers)] != self.groups[IMAGE]).any():
            return []
        return np.exp2((self.powers[list(layers)] - self.powers[IMAGE]).clip(-30, 30)).round(6).tolist()


def head_strides(source: Source, steps: Sequence[Step], heads: Sequence[int], order: list[int]) -> list[int]:
    """Return the stride of each head. Strides that the user gave win.

    Args:
        source: The file.
        steps: Its layers.
        heads: The layer that feeds each head.
        order: A number for each head that is greater for a coarser one, for when the layers do not tell.
    """
    if len(steps) > MOST_LAYERS:
        raise InputError(f"{source.path} is past the limit of {MOST_LAYERS:,} layers")
    if not (given := source.given.strides):
        return _derive(steps, heads)
    if len(given) != len(order):
        raise InputError(
            f"{source.path} has {count(len(order), 'level')}, but the strides are {listed(given)}"
        )
    try:
        found = _derive(steps, heads)
    except InputError:
        found = order
    ranks = np.lexsort((order, found if len(found) == len(order) else order)).argsort()
    return [given[rank] for rank in ranks]


def _derive(steps: Sequence[Step], heads: Sequence[int]) -> list[int]:
    graph = _Graph(len(steps))
    if wrong := graph.add((index, step) for index, step in enumerate(steps) if not step.doubt):
        raise InputError(f"{wrong[0].place}: this layer joins inputs of different strides. {ASK}")
    strides = graph.strides(heads) or _infer(graph, steps, heads)
    for head, stride in zip(heads, strides, strict=True):
        if stride % 1 or stride > LARGEST_STRIDE:
            raise InputError(
                f"{steps[head].place}: the stride here comes to {stride:g}, which is not a whole number "
                f"from 1 to {LARGEST_STRIDE}. {ASK}"
            )
    return list(map(int, strides))


def _infer(known: _Graph, steps: Sequence[Step], heads: Sequence[int]) -> list[float]:
    """Return the strides that guesses give, if something else bears them out."""
    guesses = [(index, step) for index, step in enumerate(steps) if step.doubt]
    first = next(step for index, step in guesses if not known.strides([index]))
    guessed = deepcopy(known)
    guessed.add(guesses)
    found, layers = guessed.strides(heads), range(len(steps))
    finest, every = min(found), guessed.strides(layers)
    # A wrong guess between the levels breaks their doubling. One before them changes all the strides alike.
    if all(coarse == 2 * fine for fine, coarse in pairwise(sorted(found))):
        # Guesses of 1 can only be too low, and then the strides would be finer than the usual ones.
        is_least = all(step.factor == 1 for index, step in guesses if every[index] < finest)
        usual = max(8, 64 >> len(found))
        is_covered = any(known.strides([layer]) and every[layer] >= max(found) for layer in layers)
        if finest == usual or (finest > usual and is_least) or is_covered:
            return found
        labelled = zip(steps, every, strict=True)
        votes = Counter(step.label / stride for step, stride in labelled if step.label and stride >= finest)
        for factor, most in votes.most_common(1):
            if most > votes.total() / 2 and (factor == 1 or (factor > 1 and first.is_blind)):
                return [stride * factor for stride in found]
    raise InputError(f"{first.place}: {first.doubt}, so the model's strides cannot be derived. {ASK}")
