"""The output of `fit` and `check` in a terminal. Nothing is wrapped, so the text to paste stays whole."""

from anchorjax.base.text import table
from anchorjax.fitting.reports import FitReport
from anchorjax.fitting.results import Fit
from anchorjax.report import wording

_MOST_CLASSES = 8


def fit_text(report: FitReport) -> str:
    """Return the scores, who is served badly, the verdict, and the text to paste or the change made."""
    hidden = [f"  {line}" for line in wording.hidden_classes(report, _MOST_CLASSES)]
    paragraphs = [
        wording.assumptions(report.problem),
        [*table(report.result.score_rows()), f"  {wording.objective_note(report.problem)}"],
        wording.ceiling_lines(report),
        [*table(wording.service_rows(report, _MOST_CLASSES)), *hidden],
        wording.losses(report),
        [f"Verdict: {report.verdict}"] if report.verdict else [],
        wording.group_lines(report.result),
    ]
    if isinstance(report.result, Fit):
        paragraphs += wording.outcome(report)
    return wording.joined(paragraphs)
