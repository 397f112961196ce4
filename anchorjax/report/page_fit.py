"""The page of `fit` and `check`."""

import numpy as np
lazy from matplotlib.figure import Figure

from anchorjax.fitting.reports import FitReport
from anchorjax.fitting.results import Fit
from anchorjax.labels.diagnosis import diagnose
from anchorjax.report import wording
from anchorjax.report.inspection import problems_section, size_text
from anchorjax.report.sections import Section, Verbatim
lazy from anchorjax.report import plots

_MOST_CLASSES = 30


def fit_sections(report: FitReport) -> list[Section]:
    """Return the verdict, the text to paste, the scores, the plots, who is served badly, and bad labels."""
    result, hidden = report.result, wording.hidden_classes(report, _MOST_CLASSES)
    notes = [wording.objective_note(report.problem), *wording.ceiling_lines(report)]
    worst = [
        [box.where, box.class_name, size_text(box.wh), f"{box.match:.2f}"] for box in report.breakdown.worst
    ]
    return [
        _verdict(report),
        _paste(report),
        Section("Scores", [result.score_rows(), *notes, *wording.group_lines(result)]),
        Section("Plots", plots=_plots(report)),
        Section("By kind of box", [wording.service_rows(report, _MOST_CLASSES), *hidden]),
        Section("Worst-served boxes", [[["where", "class", "at the input", "match"], *worst]]),
        problems_section(diagnose(report.data, report.problem.detector.resize)),
    ]


def _verdict(report: FitReport) -> Section:
    context = [*wording.losses(report), *wording.assumptions(report.problem), *report.data.notes]
    if verdict := report.verdict:
        return Section(f"Verdict: {verdict.verdict}", [wording.sentence(verdict.reason), *context])
    return Section(f"Mean IoU {report.result.metrics.mean_iou:.2%}", context)


def _paste(report: FitReport) -> Section:
    if not isinstance(report.result, Fit):
        return Section("Current anchors", [report.result.anchor_rows()])
    lead, lines, notes = wording.outcome(report)
    return Section(
        "What was written" if report.written else "Text to paste", [*lead, Verbatim(lines), *notes]
    )


def _plots(report: FitReport) -> dict[str, Figure]:
    result, after, before = report.result, report.breakdown, report.before
    wh = np.column_stack(report.problem.boxes[:2])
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
