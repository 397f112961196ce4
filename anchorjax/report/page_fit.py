"""The page of `fit` and `check`."""

import numpy as np
lazy from matplotlib.figure import Figure

from anchorjax.fitting.reports import FitReport
from anchorjax.fitting.results import Fit
from anchorjax.labels.diagnosis import diagnose
from anchorjax.report import answer, details
from anchorjax.report.inspection import problems_section, size_text
from anchorjax.report.sections import Section
lazy from anchorjax.report import plots

_MOST_CLASSES = 30


def fit_sections(report: FitReport, *, verbose: bool = False) -> list[Section]:
    """Return the answer as the terminal has it; then the plots, the worst boxes, and bad labels."""
    result, top = report.result, answer.headline(report)
    worst = [
        [box.where, box.class_name, size_text(box.wh), f"{box.match:.2f}"] for box in report.breakdown.worst
    ]
    notes = [*details.ceiling_lines(report), *details.group_lines(result), *answer.losses(report)]
    sections = [
        top._replace(parts=[*top.parts, *answer.comparison(report)]),
        answer.outcome(report, show_new=verbose),
        Section("Labels and model", [*answer.assumptions(report.problem), *report.data.notes, *notes]),
        Section("Current anchors", [] if isinstance(result, Fit) else [result.anchor_rows()]),
        Section("Plots", plots=_plots(report)),
        details.by_kind(report, _MOST_CLASSES),
        *([details.scores(report)] if verbose else []),
        Section("Worst-matched boxes", [[["where", "class", "size in pixels", "match"], *worst]]),
        problems_section(diagnose(report.data, report.problem.detector.resize)),
    ]
    return [section for section in sections if section.parts or section.plots]


def _plots(report: FitReport) -> dict[str, Figure]:
    result, after, before = report.result, report.breakdown, report.before
    wh = np.column_stack(report.problem.boxes[:2])
    sizes = (
        "Box sizes and anchors, in input pixels. Look for dark areas with no anchor near them: "
        "many boxes have "
        "those sizes. Lines separate the sizes that each {} anchor matches best."
    )
    figures = {sizes.format("new" if isinstance(result, Fit) else "current"): plots.density(wh, result)}
    if before:
        caption = (
            "The same boxes, with the lines of the current anchors. Look for large dark areas that "
            "share one anchor."
        )
        figures[caption] = plots.density(wh, result, old_regions=True)
    figures[
        "The anchors of each level, to scale. Look for anchors that are smaller than the grey "
        "grid cell: on a "
        "coarse level they train badly."
    ] = plots.anchors(result)
    figures["The best IoU of each box. Look at how many are under 0.5: those are hard to learn."] = (
        plots.best_iou(after, before)
    )
    if len(after.classes) > 1:
        figures["The classes, worst first. Look for a class that is far below the others."] = plots.classes(
            after, before
        )
    if isinstance(result, Fit):
        caption = (
            "The search. Look for a curve that is flat at its end. It can dip where the search "
            "takes more boxes."
        )
        figures[caption] = plots.ascent(result)
    return figures
