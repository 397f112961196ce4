"""The one solver: many starts on a few cells, then ever fewer starts on ever more."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from anchorjax.search.ascent import Schedule, ascend
from anchorjax.search.objective import Goal
from anchorjax.search.space import SURVIVORS, Boxes, Space
from anchorjax.search.training import sent_home

_SCHEDULES = (
    Schedule(20, temperatures=(0.02, 0.005), rates=(0.15, 0.03)),
    Schedule(30, temperatures=(0.008, 0.002), rates=(0.06, 0.01)),
    Schedule(20, temperatures=(0.002, 0.001), rates=(0.02, 0.002)),
)


class Solution(NamedTuple):
    """The best parameters, the best start before any ascent, and the leading soft objective by step."""

    parameters: np.ndarray
    start: np.ndarray
    history: np.ndarray


def solve(
    space: Space,
    goal: Goal,
    stages: Sequence[Boxes],
    rng: np.random.Generator,
    given: np.ndarray | None = None,
) -> Solution:
    """Search from the space's own starts and from one that is `given`, on the cells of each stage in turn."""
    starts = space.starts(stages[0], rng)
    parameters, history = starts if given is None else np.stack([space.admit(given), *starts]), []
    for cells, survivors, schedule in zip(stages, SURVIVORS, _SCHEDULES, strict=True):
        parameters, _, curves = ascend(space, goal, parameters[:survivors], cells, schedule)
        history.append(curves[0])
    best = sent_home(parameters[0], space.home) if goal.training else parameters[0]
    return Solution(space.settle(best), space.settle(starts[0]), np.concatenate(history))
