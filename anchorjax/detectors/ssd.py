"""SSD: sizes and ratios for each layer, as far as its framework can express them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
lazy import jax.numpy as jnp

from anchorjax.base.errors import InputError
from anchorjax.base.grid import Grid, make_grid
from anchorjax.detectors.tiled import Tiled, convention, spread_ratios
from anchorjax.search.parametrisation import Generator, Parameter, Parametrisation, Rows, Term, constant
from anchorjax.ssd.parameters import Parameters
lazy from anchorjax.ssd import cell_shapes

_LEAST_SIZE = 2.0
_MOST_SHARE = 1.5  # Of the input.


@dataclass(frozen=True)
class _Generator(Generator):
    stretch_wh: tuple[float, float]
    most_wh: tuple[float, float]

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(np.add(self.size_counts, self.ratio_counts).tolist())

    def __call__(self, values: Any) -> Any:
        shapes = jnp.concatenate(list(map(cell_shapes, *self.split(values), strict=True)))
        stretch, most = jnp.array([[self.stretch_wh], [self.most_wh]], shapes.dtype)
        return jnp.minimum(shapes * stretch, most)


@dataclass(frozen=True, kw_only=True)
class Ssd(Tiled):
    """An SSD with two squares and some ratios in each cell.

    Attributes:
        stock: Its published settings. Where they have no steps, each grid divides the input evenly.
        reciprocal: Whether each ratio brings its reciprocal with it.
        chained: Whether its sizes are one chain of scales, which are shares of each side of the input.
    """

    stock: Parameters
    reciprocal: bool = convention(False)
    chained: bool = convention(False)

    @property
    def unit(self) -> int:
        """The length in pixels that scales are shares of."""
        return min(self.resize.size_wh)

    def values(self) -> tuple[Rows, Rows]:
        """Return each layer's least and greatest size, and its ratios of width to height."""
        ratios = self.by_level(self.ratios or self.stock.ratios, "ratios")
        if self.reciprocal:
            listed = (dict.fromkeys(round(max(x, 1 / x), 4) for x in row if x != 1) for row in ratios)
            ratios = tuple(tuple(y for x in row for y in (x, 1 / x)) for row in listed)
        return self._sizes(), ratios

    def _sizes(self) -> Rows:
        layers = len(self.strides)
        if self.sizes and self.scales:
            raise InputError(f"sizes and scales say the same thing of {self.name}: give one of them")
        factor = 1 if self.sizes else self.unit if self.scales else self.unit / min(self.stock.image_size_wh)
        rows = [[size * factor for size in row] for row in self.sizes or self.scales or self.stock.sizes]
        if len(rows) == 1 and len(rows[0]) in (layers, layers + 1):
            return tuple(pairwise([*rows[0], self.unit][: layers + 1]))
        if len(rows) != layers or any(len(row) > 2 for row in rows):
            raise InputError(
                f"{self.name} has {layers} layers, so it needs {layers + 1} rising sizes or scales, or a "
                f"least and a greatest for each layer; got {sum(map(len, rows))}"
            )
        return tuple(map(tuple, rows))

    def size_parameters(self, starts: list[float]) -> list[Parameter]:
        """Return one for each layer's least size, and for any that follow. Their caps rise, for chains."""
        least, most = self.size_ranges().T
        rises = 1.05 ** np.arange(len(least) + 1)
        caps = _MOST_SHARE * max(self.resize.size_wh) * rises / rises[-1]
        if self.chained:  # Priors are clipped to the input, where two squares would be one.
            caps[:-1] = self.unit * rises[:-1] / rises[-1]
        most = np.minimum(np.append(most, math.inf), caps)
        least = np.append(least, least[-1]).clip(min=_LEAST_SIZE)
        return [Parameter(*parameter) for parameter in zip(starts, least, most.clip(min=least), strict=False)]

    def parametrisation(self) -> Parametrisation:
        """Return sizes within each layer's range, and ratios without bounds."""
        parametrisation, (sizes, ratios) = Parametrisation(), self.values()
        parameters = self.size_parameters([*(row[0] for row in sizes), sizes[-1][-1]])
        if self.chained:
            parametrisation.sizes = [list(pair) for pair in pairwise(parametrisation.add_rising(parameters))]
        else:
            for least, parameter, row in zip(
                parametrisation.add_rising(parameters[:-1]), parameters, sizes, strict=False
            ):
                greatest = (
                    Parameter(size, parameter.least, 2 * parameter.most, above=least.parameter)
                    for size in row[1:]
                )
                parametrisation.sizes.append([least, *map(parametrisation.add, greatest)])
        parametrisation.ratios = [
            self._ratio_terms(parametrisation, *layer)
            for layer in zip(parametrisation.sizes, ratios, strict=True)
        ]
        return parametrisation

    def _ratio_terms(
        self, parametrisation: Parametrisation, squares: list[Term], current: tuple[float, ...]
    ) -> list[Term]:
        wanted = self.per_cell - len(squares) if self.per_cell else len(current)
        if wanted < 0 or (self.reciprocal and wanted % 2):
            rule = "even, as its ratios come in pairs" if self.reciprocal else "at least 2, for its squares"
            raise InputError(f"k, the anchors in a cell of {self.name}, must be {rule}; got {self.per_cell}")
        starts = sorted(current if wanted == len(current) else spread_ratios(wanted))
        if not self.reciprocal:
            return parametrisation.add_rising([Parameter(start, aspect=1) for start in starts])
        terms = parametrisation.add_rising(
            [Parameter(start, least=1.05, aspect=1) for start in starts[wanted // 2 :]]
        )
        return [term._replace(power=power) for term in terms for power in (1, -1)]

    def generator(self, size_counts: tuple[int, ...], ratio_counts: tuple[int, ...]) -> Generator:
        """Return SSD's generator; a chained one stretches its priors with the input, and clips them to it."""
        if not self.chained:
            return _Generator(size_counts, ratio_counts, (1, 1), (math.inf, math.inf))
        width, height = self.resize.size_wh
        return _Generator(size_counts, ratio_counts, (width / self.unit, height / self.unit), (width, height))

    def grids(self, frame_wh: tuple[int, int]) -> tuple[Grid, ...]:
        """Return enough cells on each layer to cover the input."""
        shapes = np.ceil(np.array([frame_wh]) / np.array(self.strides)[:, None])
        steps = np.transpose([self.strides] * 2) if self.stock.steps else frame_wh / shapes
        return tuple(make_grid(*layer, self.stock.offset) for layer in zip(shapes, steps, strict=True))

    def spread(self) -> np.ndarray:
        """Return sizes for the layers that have no boxes."""
        return self.broad_sizes(self.unit)

    def named(self, sizes: Rows, ratios: Rows) -> dict[str, Any]:
        """Return the sizes in pixels, the chain of them as shares, and the ratios that must be listed."""
        scales = np.array([*(row[0] for row in sizes), sizes[-1][-1]]) / self.unit
        named = {"sizes": sizes, "ratios": [row[::2] for row in ratios] if self.reciprocal else ratios}
        return named | ({"scales": scales} if self.chained else {})


@dataclass(frozen=True)
class _SharedRatioGenerator(Generator):
    reduced: bool
    between_ratio: float

    @property
    def counts(self) -> tuple[int, ...]:
        counts = tuple(count + (self.between_ratio > 0) for count in self.ratio_counts)
        return (3, *counts[1:]) if self.reduced else counts

    def __call__(self, values: Any) -> Any:
        shapes, root = [], math.sqrt(self.between_ratio)
        for layer, (sizes, ratios) in enumerate(zip(*self.split(values), strict=True)):
            if self.reduced and not layer:
                shapes.append(sizes[1] * jnp.ones((1, 2), values.dtype))
            elif root:
                shapes.append(jnp.sqrt(sizes[0] * sizes[1]) * jnp.array([[root, 1 / root]], values.dtype))
            shapes.append(cell_shapes(sizes[:1], ratios)[1:])
        return jnp.concatenate(shapes)


@dataclass(frozen=True, kw_only=True)
class SharedRatioSsd(Ssd):
    """An SSD with one scale a layer, and one list of ratios for them all.

    Attributes:
        reduced: Whether its first layer has only a square of scale 0.1, which stands in its sizes as the
            second, and the ratios 2 and 1/2.
        between_ratio: The ratio of the anchor between a layer's scale and the next, the last of which is 1;
            0 for no such anchor.
    """

    reduced: bool = True
    between_ratio: float = 1.0

    def _layers[T](self, sizes: list[T], ratios: list[T], fixed: Callable[[float], T]) -> tuple[Any, Any]:
        """Return each layer's sizes and ratios, from its least size and the shared ratios."""
        pairs, lists = list(map(list, pairwise([*sizes, fixed(self.unit)]))), [ratios] * len(sizes)
        if self.reduced:
            pairs[0][1], lists[0] = fixed(0.1 * self.unit), [fixed(2), fixed(0.5)]
        return pairs, lists

    def values(self) -> tuple[Rows, Rows]:
        """Return each layer's sizes and ratios."""
        if self.ratios and len(self.ratios) > 1:
            raise InputError(
                f"{self.name} shares one list of ratios among its layers; got {len(self.ratios)} lists"
            )
        shared = list((self.ratios or self.stock.ratios)[-1])
        sizes, ratios = self._layers([row[0] for row in self._sizes()], shared, float)
        return tuple(map(tuple, sizes)), tuple(map(tuple, ratios))

    def parametrisation(self) -> Parametrisation:
        """Return rising scales and shared ratios."""
        parametrisation, (sizes, ratios) = Parametrisation(), self.values()
        least = parametrisation.add_rising(self.size_parameters([row[0] for row in sizes]))
        shared = self._ratio_terms(parametrisation, least[: self.between_ratio > 0], ratios[-1])
        parametrisation.sizes, parametrisation.ratios = self._layers(least, shared, constant)
        return parametrisation

    def generator(self, size_counts: tuple[int, ...], ratio_counts: tuple[int, ...]) -> Generator:
        """Return the generator of such layers."""
        return _SharedRatioGenerator(size_counts, ratio_counts, self.reduced, self.between_ratio)

    def named(self, sizes: Rows, ratios: Rows) -> dict[str, Any]:
        """Return each layer's size and scale, and the shared ratios."""
        least = np.array([row[0] for row in sizes])
        return {"sizes": least, "scales": least / self.unit, "ratios": ratios[-1]}
