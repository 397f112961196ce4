"""The output of `fit` and `check` in a terminal. Nothing is wrapped, so the text to paste stays whole."""

from anchorjax.report import wording
from anchorjax.report.text import table
from anchorjax.results import Fit
from anchorjax.reviews import Review

_MOST_CLASSES = 8


def review_text(review: Review) -> str:
    """Return the scores, who is served badly, the verdict, and the text to paste or the change made."""
    hidden = [f"  {line}" for line in wording.hidden_classes(review, _MOST_CLASSES)]
    paragraphs = [
        wording.assumptions(review.problem),
        [*table(wording.score_rows(review.result)), f"  {wording.objective_note(review.problem)}"],
        wording.ceiling_lines(review),
        [*table(wording.service_rows(review, _MOST_CLASSES)), *hidden],
        wording.losses(review),
        [f"Verdict: {review.verdict}"] if review.verdict else [],
        wording.group_lines(review.result),
    ]
    if isinstance(review.result, Fit):
        paragraphs += wording.outcome(review)
    return wording.joined(paragraphs)
