"""A report in words and rows of cells, which the terminal and the page both show."""

import math
from collections.abc import Iterable, Sequence

from anchorjax.base.text import Rows, count, pairs, printable
from anchorjax.configs.paste import paste
from anchorjax.detectors.base import Detector
from anchorjax.fitting.breakdowns import Served
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.reports import FitReport
from anchorjax.fitting.results import Check, Fit
from anchorjax.search.device import device_name

_MATCHES = {"iou": "IoU", "ratio": "side ratio"}


def joined(paragraphs: Iterable[Sequence[str]]) -> str:
    """Return paragraphs of lines as text that is safe to print."""
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def sentence(clause: str) -> str:
    """Return a clause with a capital first letter."""
    return clause[0].upper() + clause[1:]


def _trainer_line(detector: Detector) -> list[str]:
    guess = " (assumed: --trainer names another)" if detector.other_trainers else ""
    return [f"Trainer: {detector.trainer.name}{guess}"] if detector.trainer.name else []


def assumptions(problem: Problem) -> list[str]:
    """Return what was read, what was assumed and what was left out."""
    data, detector, too_small = problem.data, problem.detector, problem.too_small
    assert data is not None
    boxes, images = count(len(problem), "box", "boxes"), count(len(data.image_names), "image")
    resizes = " and ".join(map(str, (detector.resize, *problem.other_resizes)))
    lines = [
        f"Labels: {boxes} on {images} ({data.format})",
        f"Model: {detector.name}, assuming that images are {resizes} (--resize {detector.resize.rule})",
        *_trainer_line(detector),
        f"Device: {device_name()}",
    ]
    if left_out := ({"under 2 px on both sides": too_small} if too_small else {}) | data.skipped.counts:
        lines.append(
            "Left out: " + "; ".join(f"{reason} ({number:,})" for reason, number in left_out.items())
        )
    return [*lines, *detector.notes]


def ceiling_lines(report: FitReport) -> list[str]:
    """Return sentences on how far the fit is from the best that is possible, if that was asked."""
    if (standing := report.standing) is None:
        return []
    result, problem = report.result, report.problem
    reached, bound = result.metrics.mean_iou, math.ceil(standing.ceiling * 1e4) / 1e4
    lines = [
        f"Ceiling: no {count(len(result.anchors), 'anchor')} can exceed a mean IoU of {bound:.2%} on these "
        f"boxes (proven). The fit has {reached:.2%}."
    ]
    if standing.gain_won is not None:
        won = f"won {standing.gain_won:.0%}" if standing.gain_won > 0 else "won none"
        lines.append(f"It has {won} of the possible gain over the {next(iter(result.compared()))} anchors.")
    if len(result.levels) > 1:
        ranges = "The levels' ranges" + (" and the pins" if getattr(problem.detector, "pinned", ()) else "")
        lines.append(
            f"{ranges} cost {100 * (standing.free - standing.in_range):.2f} points: fitted for mean IoU "
            f"alone, anchors reach {standing.free:.2%} without them and {standing.in_range:.2%} with them."
        )
    if (rest := 100 * (standing.in_range - reached)) >= 0.05:
        lines.append(f"The fit gives up {rest:.2f} points for its own objective*.")
    return lines


def objective_note(problem: Problem) -> str:
    """Return the footnote that says what the objective is."""
    note = f"* mean best {_MATCHES[problem.goal.objective]} + {problem.goal.recall_weight:g} × matched"
    note += f" ({_MATCHES[problem.goal.objective]} past {problem.goal.threshold:.3g})"
    note += (
        f", with boxes scaled by ±{problem.scale_jitter:.0%} as in training" if problem.scale_jitter else ""
    )
    return note + (", weighted" if problem.boxes.weights is not None else "")


def service_rows(report: FitReport, most_classes: int | None = None) -> Rows:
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


def hidden_classes(report: FitReport, most_classes: int) -> list[str]:
    """Return a line on the classes that `service_rows` leaves out, if there are any."""
    hidden = len(report.breakdown.classes) - most_classes
    return [f"and {hidden:,} classes that are served better: see --json"] if hidden > 0 else []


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


def outcome(report: FitReport) -> tuple[list[str], list[str], list[str]]:
    """Return the lines that lead in, the text to paste or the change that was made, and notes on it."""
    if written := report.written:
        kept = f"; the old values are in {written.backup}" if written.backup else ""
        return (
            [f"Wrote {written.path}{kept}{':' if written.diff else ', with the anchors that it had.'}"],
            written.diff.expandtabs().splitlines(),
            list(written.notes),
        )
    where, text, notes = paste(report.result)
    if report.verdict and report.verdict.verdict == "keep":
        where = f"If you want the fitted anchors all the same, {where[0].lower()}{where[1:]}"
    withheld = f"{report.withheld} was not written, as the verdict is keep; --force writes it."
    return [*([withheld] if report.withheld else []), f"{where}:"], text.splitlines(), list(notes)


def losses(report: FitReport) -> list[str]:
    """Return sentences on the boxes that no anchors would save."""
    found, lines = report.breakdown, []
    if found.discarded and report.result.levels:
        lines.append(
            f"The trainer will discard {count(found.discarded, 'box', 'boxes')} as too small or too thin."
        )
    if found.crowded_out:
        share = found.crowded_out / report.result.boxes
        lines.append(
            f"Boxes that lose their cell and anchor to another: {found.crowded_out:,} ({share:.1%})."
        )
    return lines + ([found.advice] if found.advice else [])
