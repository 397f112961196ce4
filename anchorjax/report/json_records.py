"""The JSON object of `fit` and `check`. Its sizes are input pixels, whatever the framework's unit."""

from typing import Any

from anchorjax.base.text import as_json
from anchorjax.configs.paste import paste
from anchorjax.fitting.breakdowns import Breakdown
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.reports import FitReport
from anchorjax.fitting.results import Assessment, Fit
from anchorjax.search.device import device_name


def fit_json(report: FitReport) -> str:
    """Return a report as one JSON object."""
    result = report.result
    record = {
        "boxes": result.boxes,
        **assessment_record(result),
        "breakdown": _breakdown(report.breakdown),
        **setting_record(report.problem),
    }
    if report.standing:
        record |= report.standing._asdict()
    if report.verdict:
        record |= vars(report.verdict)
    if isinstance(result, Fit):
        record |= {"start": assessment_record(result.start), "paste": paste(result).text}
        if result.baseline and report.before:
            record["baseline"] = assessment_record(result.baseline) | {"breakdown": _breakdown(report.before)}
        if result.groups:
            record["groups"] = [
                {"name": g.name, "boxes": g.boxes} | assessment_record(g.fitted) for g in result.groups
            ]
    if written := report.written:
        backup = written.backup and str(written.backup)
        record["written"] = {
            "path": str(written.path),
            "backup": backup,
            "diff": written.diff,
            "notes": written.notes,
        }
    return as_json(record)


def setting_record(problem: Problem) -> dict[str, Any]:
    """Return what was assumed, and what was left out."""
    data, detector = problem.data, problem.detector
    assert data is not None
    return {
        "model": detector.name,
        "trainer": detector.trainer.name or None,
        "size": detector.resize.size_wh,
        "resize": detector.resize.rule,
        "objective": problem.goal.objective,
        "from_scratch": detector.from_scratch,
        "recall_weight": problem.goal.recall_weight,
        "scale_jitter": problem.scale_jitter,
        "device": device_name(),
        "too_small": problem.too_small,
        "skipped": data.skipped.counts,
        "notes": [*data.notes, *detector.notes],
    }


def assessment_record(assessment: Assessment) -> dict[str, Any]:
    """Return the anchors and their scores."""
    record = {
        "anchors": assessment.anchors.tolist(),
        "metrics": assessment.metrics._asdict(),
        "score": assessment.score,
    }
    levels = [level._replace(anchors=level.anchors.tolist())._asdict() for level in assessment.levels]
    return record | ({"parameters": assessment.parameters, "levels": levels} if levels else {})


def _breakdown(found: Breakdown) -> dict[str, Any]:
    lists = {
        name: [vars(row) for row in getattr(found, name)] for name in ("classes", "shapes", "levels", "worst")
    }
    return lists | {
        "matched": found.matched,
        "discarded": found.discarded,
        "crowded_out": found.crowded_out,
        "advice": found.advice,
    }
