"""The answer of `fit` and `check`, in the words that the terminal and the page both show."""

from anchorjax.base.text import Rows, count
from anchorjax.configs.paste import paste
from anchorjax.fitting.breakdowns import Breakdown
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.reports import FitReport
from anchorjax.fitting.results import Assessment, Fit
from anchorjax.report.sections import Section, Verbatim

_CROWDED = 0.01  # A smaller share of crowded boxes is not worth a line.


def sentence(clause: str) -> str:
    """Return a clause with a capital first letter, unless it starts with the name of a file."""
    return clause[0].upper() + clause[1:] if clause.split()[0].isalpha() else clause


def headline(report: FitReport) -> Section:
    """Return the verdict and its reason."""
    if not (verdict := report.verdict):
        return Section(f"Mean IoU {report.result.metrics.mean_iou:.2%}")
    advice = {
        "keep": "Keep your current anchors.",
        "unknown": "Keep your current anchors until you have more labels.",
        "replace": "Replace your current anchors."
        if verdict.new_anchors
        else "Fix the config, and keep its anchors.",
    }
    return Section(f"Verdict: {verdict.verdict}", [f"{advice[verdict.verdict]} {sentence(verdict.reason)}"])


def comparison(report: FitReport) -> list[str | Rows]:
    """Return the trainer's own recall and the mean IoU, before and after, and what that recall means."""
    result = report.result
    columns: dict[str, tuple[Breakdown, Assessment]] = {
        "new" if isinstance(result, Fit) else "current": (report.breakdown, result)
    }
    if isinstance(result, Fit) and report.before and result.baseline:
        columns = {"current": (report.before, result.baseline), **columns}
    rows = [
        ["", *columns],
        ["Boxes matched", *(f"{found.matched:.1%}" for found, _ in columns.values())],
        ["Mean IoU", *(f"{scored.metrics.mean_iou:.1%}" for _, scored in columns.values())],
    ]
    first, *_, last = [scored.metrics.mean_iou for _, scored in columns.values()] * 2
    falls = ["Mean IoU falls, but a closer match does not always train a better detector."] * (
        last < first - 0.005
    )
    return [rows, matched_means(report.problem), *falls]


def matched_means(problem: Problem) -> str:
    """Return the line that says when a box counts as matched."""
    threshold = problem.goal.threshold
    if problem.goal.objective == "ratio" and threshold:
        return f"A box is matched if both its sides are within {1 / threshold:.3g} times those of an anchor."
    return f"A box is matched if an anchor has an IoU of at least {threshold:.3g} with it."


def outcome(report: FitReport, *, show_new: bool = False) -> Section:
    """Return what was written or what to paste, and what to do next."""
    verdict, can_write = report.verdict, report.problem.detector.config is not None
    purpose = ["These anchors are for fine-tuning. To train from scratch, add --from-scratch."] * bool(
        report.problem.goal.training
    )
    if written := report.written:
        kept = f" The old file is now {written.backup}." if written.backup else ""
        change = (
            [Verbatim(written.diff.expandtabs().splitlines())]
            if written.diff
            else ["Its anchors are the same."]
        )
        return Section(
            "What was written", [f"Wrote {written.path}.{kept}", *change, *written.notes, *purpose]
        )
    parts: list[str | Verbatim] = []
    if report.withheld:
        parts.append(
            f"{report.withheld} was not written. To write the new anchors all the same, add --force."
        )
    is_wanted = verdict is None or verdict.new_anchors
    if isinstance(report.result, Fit) and (is_wanted or show_new):
        where, text, notes = paste(report.result)
        lead = (
            f"{where}:"
            if is_wanted
            else f"You do not need the new anchors. To try them: {where[0].lower()}{where[1:]}."
        )
        return Section("Text to paste", [*parts, lead, Verbatim(text.splitlines()), *notes, *purpose])
    if verdict and verdict.verdict == "replace":
        write = " and --write FILE" if can_write else ""
        parts.append(f"Next, run anchorjax fit with the same arguments{write}.")
    elif isinstance(report.result, Fit) and not report.withheld:
        parts.append("To see the new anchors all the same, add --verbose.")
    return Section("What to do next", parts)


def losses(report: FitReport) -> list[str]:
    """Return sentences on the boxes that no anchors would save."""
    found, lines = report.breakdown, []
    if found.discarded and report.result.levels:
        lines.append(
            f"The trainer will discard {count(found.discarded, 'box', 'boxes')} as too small or too thin."
        )
    if found.crowded_out and found.crowded_out >= _CROWDED * report.result.boxes:
        lines.append(
            f"{count(found.crowded_out, 'box shares', 'boxes share')} a grid cell and an anchor with "
            "another box, "
            "so the detector can learn only one of each pair."
        )
    return lines + ([found.advice] if found.advice else [])


def assumptions(problem: Problem) -> list[str]:
    """Return what was read, what was assumed and what was left out."""
    data, detector, too_small = problem.data, problem.detector, problem.too_small
    assert data is not None
    boxes, images = count(len(problem), "box", "boxes"), count(len(data.image_names), "image")
    resizes = " and ".join(map(str, (detector.resize, *problem.other_resizes)))
    lines = [f"Labels: {boxes} on {images} ({data.format})", f"Model: {detector.name}, with images {resizes}"]
    if detector.trainer.name:
        guess = " (a guess)" if detector.other_trainers else ""
        lines.append(f"Trainer: {detector.trainer.name}{guess}. If yours is another, name it with --trainer.")
    if left_out := ({"under 2 px on both sides": too_small} if too_small else {}) | data.skipped.counts:
        lines.append(
            "Left out: " + "; ".join(f"{reason} ({number:,})" for reason, number in left_out.items())
        )
    return [*lines, *detector.notes]
