"""The output of `fit` and `check` in a terminal: the answer first, on one screen."""

from anchorjax.fitting.reports import FitReport
from anchorjax.report import answer, details
from anchorjax.report.sections import Section, wrapped

_MOST_CLASSES = 8


def fit_text(report: FitReport, *, verbose: bool = False) -> str:
    """Return the verdict, its reason, the text to paste or the change made, and what was assumed."""
    sections = [
        answer.headline(report),
        Section("", answer.comparison(report)),
        answer.outcome(report, show_new=verbose)._replace(title=""),
        Section("", [*details.ceiling_lines(report), *details.group_lines(report.result)]),
    ]
    if verbose:
        sections += [details.scores(report), details.by_kind(report, _MOST_CLASSES)]
    more = details.device_line() if verbose else "For more, add --verbose or --report FILE.html."
    return wrapped(
        [*sections, Section("", [*answer.losses(report), *answer.assumptions(report.problem), more])]
    )
