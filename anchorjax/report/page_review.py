"""The page of `fit` and `check`."""

from typing import TYPE_CHECKING

from anchorjax.labels.diagnosis import diagnose
from anchorjax.report import wording
from anchorjax.report.inspection import size_text
from anchorjax.report.page import Section, Verbatim
from anchorjax.report.page_labels import problems_section
from anchorjax.results import Fit
from anchorjax.reviews import Review

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CLASSES = 30


def review_sections(review: Review) -> list[Section]:
    """Return the verdict, the text to paste, the scores, the plots, who is served badly, and bad labels."""
    result, hidden = review.result, wording.hidden_classes(review, _MOST_CLASSES)
    notes = [wording.objective_note(review.problem), *wording.ceiling_lines(review)]
    worst = [
        [box.where, box.class_name, size_text(box.wh), f"{box.match:.2f}"] for box in review.breakdown.worst
    ]
    return [
        _verdict(review),
        _paste(review),
        Section("Scores", [wording.score_rows(result), *notes, *wording.group_lines(result)]),
        Section("Plots", plots=_plots(review)),
        Section("By kind of box", [wording.service_rows(review, _MOST_CLASSES), *hidden]),
        Section("Worst-served boxes", [[["where", "class", "at the input", "match"], *worst]]),
        problems_section(diagnose(review.data, review.problem.detector.resize)),
    ]


def _verdict(review: Review) -> Section:
    context = [*wording.losses(review), *wording.assumptions(review.problem), *review.data.notes]
    if verdict := review.verdict:
        return Section(f"Verdict: {verdict.verdict}", [wording.sentence(verdict.reason), *context])
    return Section(f"Mean IoU {review.result.metrics.mean_iou:.2%}", context)


def _paste(review: Review) -> Section:
    if not isinstance(review.result, Fit):
        return Section("Present anchors", [wording.anchor_rows(review.result)])
    lead, lines, notes = wording.outcome(review)
    return Section(
        "What was written" if review.written else "Text to paste", [*lead, Verbatim(lines), *notes]
    )


def _plots(review: Review) -> "dict[str, Figure]":
    from anchorjax import plots

    result, after, before = review.result, review.breakdown, review.before
    wh = review.problem.detector.resize.apply(review.data).wh
    regions = "Lines part the shapes that each {}anchor matches best."
    caption = "Boxes and anchors, in input pixels. Darker is more. " + regions.format(
        "new " if before else ""
    )
    figures = {caption: plots.density(wh, result)}
    if before:
        figures["The same boxes. " + regions.format("old ")] = plots.density(wh, result, old_regions=True)
    figures["The anchors to scale. Each panel has its own ruler, in input pixels."] = plots.anchors(result)
    figures["Each box's best IoU."] = plots.best_iou(after, before)
    if len(after.classes) > 1:
        figures["The classes, worst served first."] = plots.classes(after, before)
    if isinstance(result, Fit):
        caption = (
            "The ascent. It runs on a smoothed objective and pooled boxes, so it dips where they are refined."
        )
        figures[caption] = plots.ascent(result)
    return figures
