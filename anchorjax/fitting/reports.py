"""Everything that the commands tell a user about one set of anchors, from one pass over their labels."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, Unpack

from anchorjax.detectors.base import Detector
from anchorjax.fitting.breakdowns import Breakdown, break_down
from anchorjax.fitting.fit import fit_problem
from anchorjax.fitting.making import Options, make_problem
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.results import Check, Fit
from anchorjax.fitting.scoring import check_problem, require_current
from anchorjax.fitting.verdicts import Verdict, judge
from anchorjax.labels import Dataset
lazy from anchorjax.configs.write import Written, write_config
lazy from anchorjax.fitting.ceilings import Standing, standing


@dataclass(frozen=True)
class FitReport:
    """A result, with its verdict and the boxes that it serves badly.

    Attributes:
        problem: The boxes at the input.
        result: The fit, or the check of the current anchors.
        verdict: Whether to replace the current anchors; None for plain clusters.
        breakdown: How the result's anchors serve each kind of box.
        before: The same for the anchors that a fit started from, if there were any.
        written: The config that was written, if any.
        withheld: The config that was not written, because its anchors should stay.
        standing: How the fit compares with the ceiling, if that was asked.
    """

    problem: Problem
    result: Check
    verdict: Verdict | None
    breakdown: Breakdown
    before: Breakdown | None = None
    written: "Written | None" = None  # Quoted, or making the class would import them.
    withheld: Path | None = None
    standing: "Standing | None" = None

    @property
    def data(self) -> Dataset:
        """The labels."""
        assert self.problem.data is not None
        return self.problem.data

    def with_ceiling(self, seed: int) -> Self:
        """Add how the fit compares with the best that is possible."""
        assert isinstance(self.result, Fit)
        return replace(self, standing=standing(self.problem, self.result, seed))

    def written_to(self, target: Path, *, force: bool) -> Self:
        """Write the fitted anchors into the config if the verdict is for them; else only fix any fault."""
        assert isinstance(self.result, Fit)
        if force or self.verdict is None or self.verdict.new_anchors:
            return replace(self, written=write_config(self.result, target))
        if self.problem.detector.fault() or require_current(self.problem.detector)[0].idle.any():
            return replace(self, written=write_config(check_problem(self.problem), target))
        return replace(self, withheld=target)


def report_fit(
    data: Dataset, detector: Detector, *, group_by: str | None, seed: int, **options: Unpack[Options]
) -> FitReport:
    """Fit anchors, and compare them with the current ones."""
    problem = make_problem(data, detector, options)
    result, current = fit_problem(problem, seed, group_by), problem.detector.current()
    verdict = judge(problem, result, options, seed) if detector.strides else None
    after = break_down(problem, *require_current(result.detector))
    return FitReport(problem, result, verdict, after, current and break_down(problem, *current))


def report_check(data: Dataset, detector: Detector, *, seed: int, **options: Unpack[Options]) -> FitReport:
    """Score the current anchors, and say whether a fit would be worth having."""
    if detector.fault():  # That is the answer, whoever trains it.
        detector = replace(detector, other_trainers=())
    problem = make_problem(data, detector, options)
    result = check_problem(problem)
    verdict = judge(problem, fit_problem(problem, seed), options, seed) if detector.strides else None
    return FitReport(problem, result, verdict, break_down(problem, *require_current(problem.detector)))
