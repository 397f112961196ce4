"""The space of sizes and ratios from which a generator tiles anchors over each level's grid."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from anchorjax.base.arguments import count_twins
from anchorjax.ops.geometry import namespace, placed_iou_of
from anchorjax.search.parametrisation import Generator, Parametrisation
from anchorjax.search.sampling import sample
from anchorjax.search.space import LANES, Boxes, Sides, as_columns, cell_counts

_RISE = 1.05  # A parameter that must be above another is so by this factor.
_NUDGES = np.exp(np.outer(0.025 * 2.0 ** np.arange(8), [1, -1]))
_BATCH = 128
_FEW = 8


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Placed:
    """P parameters that give V sizes and ratios, which give k anchors.

    Attributes:
        generator: Turns the sizes and ratios into anchors.
        levels: (k,) the level of each anchor.
        idle: (k,) all False.
        powers: (V, P) each value is its factor times the parameters raised to these.
        factors: (V,) those factors.
        bounds: (P, 2) the least and the greatest of each parameter.
        floors: (P, P) parameter i is at least `floors[i, j]` times parameter j.
        usual: (P,) values to start around.
        aspects: (P,) 1 for a ratio of width to height, -1 for one of height to width, 0 for a size.
    """

    generator: Generator = field(metadata={"static": True})
    levels: Any
    idle: Any
    powers: Any = None
    factors: Any = None
    bounds: Any = None
    floors: Any = None
    usual: Any = None
    aspects: Any = None

    @classmethod
    def of(cls, parametrisation: Parametrisation, generator: Generator) -> Self:
        """Return the space of a detector's parameters."""
        parameters, terms = parametrisation.parameters, parametrisation.terms()
        powers, floors = np.zeros((len(terms), len(parameters))), np.eye(len(parameters))
        for row, term in zip(powers, terms, strict=True):
            row[term.parameter] = term.power
        for index, parameter in enumerate(parameters):
            if parameter.above is not None:
                floors[index] += _RISE * floors[parameter.above]
        levels = np.repeat(np.arange(len(generator.counts), dtype=np.int32), generator.counts)
        usual, least, most, aspects = np.array([parameter[:4] for parameter in parameters], float).T
        factors, bounds = np.array([term.factor for term in terms], float), np.stack([least, most], axis=1)
        return cls(generator, levels, levels < 0, powers, factors, bounds, floors, usual, aspects)

    @property
    def home(self) -> Any:
        """The usual values."""
        return self.usual

    def suits(self, boxes: Boxes) -> None:
        """Nothing: a level that is too coarse for a box shows in its IoU."""

    def values(self, parameters: Any) -> Any:
        """Return the generator's sizes and ratios, in one flat array."""
        picked, power = (abs(self.powers) * parameters[None]).sum(axis=1), self.powers.sum(axis=1)
        return self.factors * (picked * (power > 0) + (power <= 0)) / (picked * (power < 0) + (power >= 0))

    def anchors(self, parameters: Array) -> Array:
        """Return the shapes of one cell of each level."""
        return self.generator(self.values(parameters))

    def listed(self, parameters: np.ndarray) -> np.ndarray:
        """Return the anchors to two decimals, by area within each level."""
        anchors = self._each(parameters[None])[0].round(2)
        return anchors[np.lexsort((anchors[:, 0], anchors.prod(axis=1), self.levels))]

    def fixed(self, parameters: np.ndarray) -> tuple[Placed, np.ndarray]:
        """Leave out all that concerns parameters, so that current and new anchors share a program."""
        return Placed(self.generator, self.levels, self.idle), self._each(parameters[None])[0]

    def iou(self, sides: Sides, boxes: Boxes) -> Array:
        """Return the IoU with each anchor in its nearest cell."""
        across, down = (self._by_anchor(boxes.offsets[axis::2]) for axis in (0, 1))
        return placed_iou_of(boxes.w[None], boxes.h[None], across, down, *as_columns(sides))

    def _by_anchor(self, by_level: tuple[Any, ...]) -> Any:
        """Return the (k, N) row of each anchor's level. XLA's CPU selects twice as fast as it gathers."""
        if namespace(*by_level) is np:
            return np.stack(by_level)[self.levels]
        rows = jnp.broadcast_to(by_level[0], (len(self.levels), len(by_level[0])))
        for level, row in enumerate(by_level[1:], 1):
            rows = jnp.where(self.levels[:, None] == level, row[None], rows)
        return rows

    def project(self, parameters: Any) -> Any:
        """Clip the parameters to their bounds, and lift each above those that it must exceed."""
        return (self.floors * parameters.clip(self.bounds[:, 0], self.bounds[:, 1])[None]).max(axis=1)

    def summarize(self, boxes: Boxes) -> tuple[Boxes, ...]:
        """Sample the boxes. Half as many settle a few parameters as well."""
        return sample(boxes, [count // (2 if len(self.usual) <= _FEW else 1) for count in cell_counts(0)])

    def starts(self, cells: Boxes, rng: np.random.Generator) -> np.ndarray:
        """Return sizes near the usual ones, mostly smaller, with the ratios of boxes drawn at random."""
        shape, shares = (LANES, len(self.usual)), cells.weights.astype(float)
        drawn = rng.choice(cells.w / cells.h.astype(float), shape, p=shares / shares.sum())
        sizes = self.usual * np.exp(rng.uniform(-1.2, 0.2, (LANES, 1)) + rng.normal(0, 0.25, shape))
        # Where the framework adds a ratio's reciprocal, only the one above 1 is allowed.
        ratios = np.where(self.bounds[:, 0] >= 1, np.maximum(drawn, 1 / drawn), drawn**self.aspects)
        return np.stack([self.admit(start) for start in np.where(self.aspects == 0, sizes, ratios)])

    def admit(self, parameters: np.ndarray) -> np.ndarray:
        """Sort each run of parameters that must rise, and bring them into range."""
        runs = np.cumsum([0, *(np.diagonal(self.floors, -1) == 0)])
        return self.project(parameters[np.lexsort((parameters, runs))])

    def settle(self, parameters: np.ndarray) -> np.ndarray:
        """Round to four digits; then make the least nudges that part twins and lift sides to 1 px."""
        best = _rounded(self.project(parameters))
        (faults,) = self._faults(best[None])
        steps = iter(_NUDGES)
        while faults and (factors := next(steps, None)) is not None:
            moves = 1 + np.concatenate([np.eye(len(best)) * (factor - 1) for factor in factors])
            nudged = _rounded(np.stack([self.project(move) for move in best * moves]))
            if (found := self._faults(nudged)).min() < faults:
                best, faults, steps = nudged[found.argmin()], found.min(), iter(_NUDGES)
        return best

    def _faults(self, batch: np.ndarray) -> np.ndarray:
        anchors = self._each(batch).clip(min=1e-3)
        return count_twins(anchors) - 10 * np.log(anchors.clip(max=1)).sum(axis=(1, 2))

    def _each(self, batch: np.ndarray) -> np.ndarray:
        """Return the anchors of many sets of parameters, through one compiled shape."""
        values = np.array([self.values(parameters) for parameters in batch], np.float32)
        padded = np.resize(values, (-(-len(values) // _BATCH), _BATCH, values.shape[1]))
        return np.concatenate([_generate(self.generator, part) for part in padded], dtype=float)[: len(batch)]


@partial(jax.jit, static_argnums=0)
def _generate(generator: Generator, values: Array) -> Array:
    return jax.vmap(generator)(values)


def _rounded(parameters: np.ndarray) -> np.ndarray:
    return np.array([float(f"{value:.4g}") for value in parameters.ravel()]).reshape(parameters.shape)
