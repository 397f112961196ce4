"""How the numbers that a config lets us choose become each level's sizes and ratios."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

Rows = tuple[tuple[float, ...], ...]  # Some numbers for each level.

_UNBOUNDED = (1e-6, 1e6)


class Parameter(NamedTuple):
    """A number to choose.

    Attributes:
        start: Its current value.
        least: Its lower bound.
        most: Its upper bound.
        aspect: 1 for a ratio of width to height, -1 for one of height to width, 0 for a size.
        above: The parameter that it must exceed, if any.
    """

    start: float
    least: float = _UNBOUNDED[0]
    most: float = _UNBOUNDED[1]
    aspect: int = 0
    above: int | None = None


class Term(NamedTuple):
    """A size or a ratio: a factor times a parameter (power 1), over it (power -1) or alone (power 0)."""

    parameter: int
    power: int = 1
    factor: float = 1.0


def constant(value: float) -> Term:
    """Return a size or a ratio that the framework fixes."""
    return Term(0, 0, value)


@dataclass
class Parametrisation:
    """The parameters, and the terms of each level's sizes and ratios."""

    parameters: list[Parameter] = field(default_factory=list)
    sizes: list[list[Term]] = field(default_factory=list)
    ratios: list[list[Term]] = field(default_factory=list)

    @classmethod
    def direct(cls, sizes: Rows, ratios: Rows) -> Self:
        """Return a parameter for every size and ratio, for scoring them as they are."""
        parametrisation = cls()
        parametrisation.sizes, parametrisation.ratios = (
            [[parametrisation.add(Parameter(x)) for x in row] for row in rows] for rows in (sizes, ratios)
        )
        return parametrisation

    def add(self, parameter: Parameter) -> Term:
        """Add a parameter, and return the term that is equal to it."""
        self.parameters.append(parameter)
        return Term(len(self.parameters) - 1)

    def add_rising(self, parameters: Sequence[Parameter]) -> list[Term]:
        """Add parameters that must each exceed the one before."""
        first = len(self.parameters)
        return [
            self.add(parameter._replace(above=first + i - 1 if i else None))
            for i, parameter in enumerate(parameters)
        ]

    def holding(self, *, sizes: Rows = (), ratios: Rows = ()) -> Self:
        """Return this with the sizes or the ratios fixed, and only the parameters that the rest needs."""
        groups = [
            [list(map(constant, row)) for row in held] or terms
            for held, terms in ((sizes, self.sizes), (ratios, self.ratios))
        ]
        kept = sorted({term.parameter for row in chain(*groups) for term in row if term.power})
        places: dict[Any, int] = {old: new for new, old in enumerate(kept)}
        return type(self)(
            [self.parameters[old]._replace(above=places.get(self.parameters[old].above)) for old in kept],
            *(
                [[term._replace(parameter=places.get(term.parameter, 0)) for term in row] for row in rows]
                for rows in groups
            ),
        )

    def terms(self) -> list[Term]:
        """Return every level's sizes, and then every level's ratios."""
        return list(chain(*self.sizes, *self.ratios))


@dataclass(frozen=True)
class Generator:
    """Turns values, in the order of `Parametrisation.terms`, into (k, 2) anchors. Hashable, for `jit`.

    Attributes:
        size_counts: How many sizes each level has.
        ratio_counts: How many ratios each level has.
    """

    size_counts: tuple[int, ...]
    ratio_counts: tuple[int, ...]

    @property
    def counts(self) -> tuple[int, ...]:
        """How many anchors each level has in a cell."""
        raise NotImplementedError

    def split(self, values: Any) -> tuple[list[Any], list[Any]]:
        """Return each level's sizes and each level's ratios."""
        lengths, levels = self.size_counts + self.ratio_counts, len(self.size_counts)
        rows = [values[end - length : end] for end, length in zip(accumulate(lengths), lengths, strict=True)]
        return rows[:levels], rows[levels:]

    def __call__(self, values: Any) -> Any:
        """Return the anchors of one cell of each level, finest first."""
        raise NotImplementedError
