"""The figures behind an answer, which `--verbose` and the page show."""

import math

from anchorjax.base.text import Rows, count, pairs
from anchorjax.fitting.breakdowns import Served
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.reports import FitReport
from anchorjax.fitting.results import Check, Fit
from anchorjax.report.sections import Section
from anchorjax.search.device import device_name

_MATCHES = {"iou": "IoU", "ratio": "side ratio"}


def device_line() -> str:
    """Return where the work was done."""
    return f"Device: {device_name()}"


def scores(report: FitReport) -> Section:
    """Return every score, and what each means."""
    return Section(
        "All scores",
        [
            report.result.score_rows(),
            objective_note(report.problem),
            "Start: the anchors that the search began with. Ratio fitness, best possible recall and "
            "anchors per box "
            "are YOLOv5's own scores: they count an anchor whose sides are within 4 times those of the box.",
        ],
    )


def by_kind(report: FitReport, most_classes: int) -> Section:
    """Return the scores by size, level and class."""
    hidden = len(report.breakdown.classes) - most_classes
    more = [f"{hidden:,} more classes are matched better. --json lists them."] if hidden > 0 else []
    return Section("By kind of box", [_kind_rows(report, most_classes), *more])


def ceiling_lines(report: FitReport) -> list[str]:
    """Return sentences on how far the fit is from the best that is possible, if that was asked."""
    if (standing := report.standing) is None:
        return []
    result = report.result
    reached, bound = result.metrics.mean_iou, math.ceil(standing.ceiling * 1e4) / 1e4
    lines = [
        f"Ceiling: no {count(len(result.anchors), 'anchor')} can exceed a mean IoU of {bound:.2%} on these "
        f"boxes. This is proven. The new anchors have {reached:.2%}."
    ]
    if len(result.levels) > 1:
        lines.append(
            f"Anchors that are fitted for mean IoU alone reach {standing.free:.2%}, or "
            f"{standing.in_range:.2%} if "
            "each must suit its level. A higher mean IoU often trains a worse detector."
        )
    return lines


def objective_note(problem: Problem) -> str:
    """Return the line that says what the objective is."""
    goal = problem.goal
    main = (
        "how well the trainer can learn each box"
        if goal.training
        else f"the mean best {_MATCHES[goal.objective]}"
    )
    scaled = " Boxes are scaled at random, as in training." if problem.scale_jitter else ""
    return f"Objective: {main}, plus {goal.recall_weight:g} × the share of boxes matched.{scaled}"


def _kind_rows(report: FitReport, most_classes: int) -> Rows:
    """Return the scores by shape, level and class under a header, the worst classes first."""
    found, before = report.breakdown, report.before
    classes = (
        sorted(found.classes, key=lambda part: part.mean_iou)[:most_classes] if len(found.classes) > 1 else []
    )

    def rows(parts: list[Served] | tuple[Served, ...], earlier: tuple[Served, ...], prefix: str = "") -> Rows:
        was = {part.name: part for part in earlier}
        return [
            [prefix + part.name, f"{part.boxes:,}"]
            + [
                (f"{getattr(was[part.name], name):.1%} -> " if was else "") + f"{getattr(part, name):6.1%}"
                for name in ("mean_iou", "matched")
            ]
            for part in parts
        ]

    return [
        ["", "boxes", "mean IoU", "matched"],
        *rows(found.shapes, before.shapes if before else ()),
        *rows(found.levels, ()),
        *rows(classes, before.classes if before else (), "class "),
    ]


def group_lines(result: Check) -> list[str]:
    """Return a line for each group of boxes that was fitted on its own."""
    return [
        f"Group {group.name}: {group.boxes:,} boxes, mean IoU {group.fitted.metrics.mean_iou:.2%}"
        + (
            ""
            if (group.fitted.anchors == result.anchors).all()
            else f", with {pairs(group.fitted.anchors, ' ')}"
        )
        for group in (result.groups if isinstance(result, Fit) else ())
    ]
