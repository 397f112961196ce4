"""Everything that the commands tell a user about one set of anchors, from one pass over their labels."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from anchorjax.breakdowns import Breakdown, break_down
from anchorjax.ceilings import Standing, standing
from anchorjax.detectors.protocol import Detector
from anchorjax.fitting import fit_problem
from anchorjax.labels import Dataset
from anchorjax.problem import Options, Problem, pose
from anchorjax.results import Check, Fit
from anchorjax.scoring import check_problem, require_present
from anchorjax.verdicts import Verdict, judge

if TYPE_CHECKING:
    from anchorjax.configs.write import Written


@dataclass(frozen=True)
class Review:
    """A result, with its verdict and the boxes that it serves badly.

    Attributes:
        data: The labels.
        problem: Their boxes at the input.
        result: The fit, or the check of the present anchors.
        verdict: Whether to replace the present anchors; None for plain clusters.
        breakdown: How the result's anchors serve each kind of box.
        before: The same for the anchors that a fit started from, if there were any.
        written: The config that was written, if any.
        withheld: The config that was not written, because the verdict is to keep.
        standing: How the fit compares with the ceiling, if that was asked.
    """

    data: Dataset
    problem: Problem
    result: Check
    verdict: Verdict | None
    breakdown: Breakdown
    before: Breakdown | None = None
    written: "Written | None" = None
    withheld: Path | None = None
    standing: Standing | None = None

    def with_ceiling(self, seed: int) -> Self:
        """Add how the fit compares with the best that is possible."""
        assert isinstance(self.result, Fit)
        return replace(self, standing=standing(self.problem, self.result, seed))

    def written_to(self, target: Path, *, force: bool) -> Self:
        """Write the fitted anchors into the model's config, unless the verdict is to keep its own."""
        from anchorjax.configs.write import write_config

        assert isinstance(self.result, Fit)
        if self.verdict and self.verdict.verdict == "keep" and not force:
            return replace(self, withheld=target)
        return replace(self, written=write_config(self.result, target))


def review_fit(
    data: Dataset, detector: Detector, *, group_by: str | None, seed: int, **options: Unpack[Options]
) -> Review:
    """Fit anchors, and compare them with the present ones."""
    problem = pose(data, detector, **options)
    result, present = fit_problem(problem, seed, group_by), detector.present()
    verdict = judge(problem, options, seed, group_by) if detector.strides else None
    after = break_down(problem, *require_present(result.detector))
    return Review(data, problem, result, verdict, after, present and break_down(problem, *present))


def review_check(data: Dataset, detector: Detector, *, seed: int, **options: Unpack[Options]) -> Review:
    """Score the present anchors, and say whether a fit would be worth having."""
    problem = pose(data, detector, **options)
    result, verdict = check_problem(problem), judge(problem, options, seed) if detector.strides else None
    return Review(data, problem, result, verdict, break_down(problem, *require_present(detector)))
