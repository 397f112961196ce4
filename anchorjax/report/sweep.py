"""A sweep in a terminal, in JSON and on a page."""

from anchorjax.configs.paste import paste
from anchorjax.labels.diagnosis import diagnose
from anchorjax.problem import Problem
from anchorjax.report import wording
from anchorjax.report.json_records import assessment_record, setting_record
from anchorjax.report.page import Rows, Section, Verbatim
from anchorjax.report.page_labels import problems_section
from anchorjax.report.text import as_json, table
from anchorjax.results import Sweep, Trial


def _flag(sweep: Sweep) -> str:
    best = sweep.recommended
    if sweep.over == "k":
        return f"-k {best.k}"
    cap = best.setting.detector.resize.max_size
    return "--size {}x{}".format(*best.size) + (f" --max-size {cap}" if cap else "")


def recommendation(sweep: Sweep) -> str:
    """Return the recommended value as the flag of `fit`."""
    levels = len(sweep.recommended.levels)
    per_level = (
        f" ({sweep.recommended.k // levels} on each level)" if sweep.over == "k" and levels > 1 else ""
    )
    return f"Recommended: {_flag(sweep)}{per_level}"


def sweep_rows(sweep: Sweep) -> Rows:
    """Return a row for each trial under a header, with the recommended one marked."""
    by_k = sweep.over == "k"

    def row(trial: Trial) -> list[str]:
        name = str(trial.k) if by_k else "{}x{}".format(*trial.size)
        held_out = "-" if trial.held_out is None else f"{trial.held_out:.4f}"
        shares = [trial.metrics.mean_iou, trial.metrics.recall, *([] if by_k else [trial.tiny])]
        mark = " <" if trial is sweep.recommended else ""
        return [name + mark, f"{trial.score:.4f}", held_out, *(f"{share:.2%}" for share in shares)]

    header = [sweep.over, "objective*", "held out", "mean IoU", "recall", *([] if by_k else ["tiny"])]
    return [header, *map(row, sweep.trials)]


def _notes(sweep: Sweep, problem: Problem) -> list[str]:
    strides = problem.detector.strides
    tiny = f"under one cell of the finest level ({strides[0]} px)" if strides else "under 2 px on both sides"
    return [wording.objective_note(problem), *([f"A tiny box is {tiny}."] if sweep.over == "size" else [])]


def _next_step(sweep: Sweep) -> str:
    return f"To compare with your present anchors, run anchorjax fit with {_flag(sweep)}."


def sweep_text(sweep: Sweep, problem: Problem) -> str:
    """Return what `sweep` prints. The problem is that of the recommended trial."""
    return wording.joined(
        [
            wording.assumptions(problem),
            [*table(sweep_rows(sweep)), *(f"  {note}" for note in _notes(sweep, problem))],
            [f"{recommendation(sweep)}: {sweep.reason}", _next_step(sweep)],
        ]
    )


def sweep_json(sweep: Sweep, problem: Problem) -> str:
    """Return what `sweep --json` prints."""

    def record(trial: Trial) -> dict[str, object]:
        own = {name: getattr(trial, name) for name in ("k", "size", "boxes", "tiny", "held_out")}
        return own | assessment_record(trial)

    return as_json(
        {
            "over": sweep.over,
            "trials": list(map(record, sweep.trials)),
            "recommended": record(sweep.recommended),
            "reason": sweep.reason,
            **setting_record(problem),
        }
    )


def sweep_sections(sweep: Sweep, problem: Problem) -> list[Section]:
    """Return the recommendation, its anchors, the scores, the plots and the label problems."""
    from anchorjax import plots

    assert problem.data is not None
    best = sweep.recommended
    where, text, notes = paste(best)
    figures = {
        "The objective of each fit.": plots.scores(sweep),
        "Boxes and the recommended anchors, in input pixels.": plots.density(problem.data, best),
        "The recommended anchors to scale, in input pixels.": plots.anchors(best),
    }
    lead = [wording.sentence(sweep.reason), *wording.assumptions(problem)]
    return [
        Section(recommendation(sweep), lead),
        Section("Text to paste", [f"{where}:", Verbatim(text.splitlines()), *notes, _next_step(sweep)]),
        Section("Scores", [sweep_rows(sweep), *_notes(sweep, problem)]),
        Section("Plots", plots=figures),
        problems_section(diagnose(problem.data, problem.detector.resize)),
    ]
