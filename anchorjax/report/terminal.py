"""The output of `fit` and `check` in a terminal. Nothing is wrapped, so the text to paste stays whole."""

from anchorjax.configs.paste import pairs, paste
from anchorjax.report import wording
from anchorjax.report.text import printable, table
from anchorjax.results import Fit
from anchorjax.reviews import Review

_MOST_CLASSES = 8


def review_text(review: Review) -> str:
    """Return the scores, who is served badly, the verdict, and the text to paste or the change made."""
    hidden = len(review.breakdown.classes) - _MOST_CLASSES
    paragraphs = [
        wording.assumptions(review),
        [*table(wording.score_rows(review)), f"  {wording.objective_note(review)}"],
        table(wording.service_rows(review, _MOST_CLASSES))
        + ([f"  and {hidden:,} classes that are served better: see --json"] if hidden > 0 else []),
        wording.losses(review),
        [f"Verdict: {review.verdict}"] if review.verdict else [],
    ]
    if isinstance(review.result, Fit):
        paragraphs += [_groups(review.result), *_outcome(review, review.result)]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def _groups(result: Fit) -> list[str]:
    return [
        f"Group {group.name}: {group.boxes:,} boxes, mean IoU {group.fitted.metrics.mean_iou:.2%}"
        + (
            ""
            if (group.fitted.anchors == result.anchors).all()
            else f", with {pairs(group.fitted.anchors, ' ')}"
        )
        for group in result.groups
    ]


def _outcome(review: Review, result: Fit) -> list[list[str]]:
    if written := review.written:
        kept = f"; the old values are in {written.backup}" if written.backup else ""
        return [[f"Wrote {written.path}{kept}:"], written.diff.expandtabs().splitlines(), list(written.notes)]
    where, text, notes = paste(result)
    if review.verdict and review.verdict.verdict == "keep":
        where = f"If you want the fitted anchors all the same, {where[0].lower()}{where[1:]}"
    withheld = [f"{review.withheld} was not written, as the verdict is keep; --force writes it."]
    return [withheld if review.withheld else [], [f"{where}:"], text.splitlines(), list(notes)]
