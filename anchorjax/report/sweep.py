"""A sweep in a terminal, in JSON and on a page."""

from anchorjax.base.text import as_json
from anchorjax.configs.paste import paste
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.results import Sweep, Trial
from anchorjax.labels.diagnosis import diagnose
from anchorjax.report import answer, details
from anchorjax.report.inspection import problems_section
from anchorjax.report.json_records import assessment_record, setting_record
from anchorjax.report.sections import Section, Verbatim, wrapped
lazy from anchorjax.report import plots


def _notes(sweep: Sweep, problem: Problem) -> list[str]:
    strides = problem.detector.strides
    tiny = f"under one cell of the finest level ({strides[0]} px)" if strides else "under 2 px on both sides"
    return [details.objective_note(problem), *([f"A tiny box is {tiny}."] if sweep.over == "size" else [])]


def _next_step(sweep: Sweep) -> str:
    return f"To get anchors for fine-tuning, and a verdict, run anchorjax fit with {sweep.flag()}."


def sweep_text(sweep: Sweep, problem: Problem) -> str:
    """Return what `sweep` prints. The problem is that of the recommended trial."""
    return wrapped(
        [
            Section(sweep.recommendation(), [answer.sentence(sweep.reason), _next_step(sweep)]),
            Section("", [sweep.rows(), *_notes(sweep, problem)]),
            Section("", answer.assumptions(problem)),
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
    assert problem.data is not None
    best = sweep.recommended
    where, text, notes = paste(best)
    figures = {
        "The objective of each fit. Look for where the held-out curve goes flat.": plots.scores(sweep),
        "Box sizes and the recommended anchors, in input pixels. Look for dark areas with no "
        "anchor near them.": plots.density(problem.data, best),
        "The recommended anchors, to scale. Look for anchors that are smaller than the "
        "grey grid cell.": plots.anchors(best),
    }
    lead = [answer.sentence(sweep.reason), *answer.assumptions(problem)]
    return [
        Section(sweep.recommendation(), lead),
        Section(
            "Text to paste",
            [
                f"These anchors are for training from scratch. {where}:",
                Verbatim(text.splitlines()),
                *notes,
                _next_step(sweep),
            ],
        ),
        Section("Scores", [sweep.rows(), *_notes(sweep, problem)]),
        Section("Plots", plots=figures),
        problems_section(diagnose(problem.data, problem.detector.resize)),
    ]
