"""The JSON object of `fit` and `check`. Its sizes are input pixels, whatever the framework's unit."""

from typing import Any

from anchorjax.configs.paste import paste
from anchorjax.report.text import as_json
from anchorjax.results import Assessment, Fit
from anchorjax.reviews import Review
from anchorjax.service import Breakdown


def review_json(review: Review) -> str:
    """Return a review as one JSON object."""
    result, setting = review.result, review.result.setting
    record = {
        "boxes": result.boxes,
        **_assessment(result),
        "breakdown": _breakdown(review.breakdown),
        "model": setting.detector.name,
        "size": setting.detector.resize.size_wh,
        "resize": setting.detector.resize.rule,
        "objective": setting.objective,
        "recall_weight": setting.recall_weight,
        "scale_jitter": setting.scale_jitter,
        "too_small": setting.too_small,
        "skipped": review.data.skipped.counts,
        "notes": [*review.data.notes, *setting.detector.notes],
    }
    if review.verdict:
        record |= vars(review.verdict)
    if isinstance(result, Fit):
        record |= {"start": _assessment(result.start), "paste": paste(result).text}
        if result.baseline and review.before:
            record["baseline"] = _assessment(result.baseline) | {"breakdown": _breakdown(review.before)}
        if result.groups:
            record["groups"] = [
                {"name": g.name, "boxes": g.boxes} | _assessment(g.fitted) for g in result.groups
            ]
    if written := review.written:
        backup = written.backup and str(written.backup)
        record["written"] = {
            "path": str(written.path),
            "backup": backup,
            "diff": written.diff,
            "notes": written.notes,
        }
    return as_json(record)


def _assessment(assessment: Assessment) -> dict[str, Any]:
    record = {
        "anchors": assessment.anchors.tolist(),
        "metrics": assessment.metrics._asdict(),
        "score": assessment.score,
    }
    levels = [level._replace(anchors=level.anchors.tolist())._asdict() for level in assessment.levels]
    return record | ({"parameters": assessment.parameters, "levels": levels} if levels else {})


def _breakdown(found: Breakdown) -> dict[str, Any]:
    lists = {
        name: [row._asdict() for row in getattr(found, name)]
        for name in ("classes", "shapes", "levels", "worst")
    }
    return lists | {"discarded": found.discarded, "crowded_out": found.crowded_out, "advice": found.advice}
