"""The results of `fit` and `check`, for a terminal and as JSON."""

from typing import TYPE_CHECKING, Any

from anchorjax.configs.paste import paste
from anchorjax.report.text import count, printable, table

if TYPE_CHECKING:
    from anchorjax.labels import Dataset
    from anchorjax.results import Assessment, Check, Fit

_MATCHES = {"iou": "IoU", "ratio": "side ratio"}
_SHARES = {
    "mean_iou": "Mean IoU",
    "recall": "Recall at IoU 0.5",
    "ratio_fitness": "Ratio fitness",
    "best_possible_recall": "Best possible recall",
}


def fit_text(result: "Fit", data: "Dataset", present_name: str) -> str:
    """Return the scores side by side, the levels, and the text to paste."""
    columns = {present_name: result.baseline} if result.baseline else {}
    columns |= {"K-means++": result.start, "refined": result}
    where, text, notes = paste(result)
    return _join(_heading(result, data), _scores(result, columns), [f"{where}:"], [text], list(notes))


def check_text(result: "Check", data: "Dataset", present_name: str) -> str:
    """Return the scores of the present anchors."""
    return _join(_heading(result, data), _scores(result, {present_name: result}))


def check_record(result: "Check", data: "Dataset") -> dict[str, Any]:
    """Return the JSON object of `check`."""
    setting, resize = result.setting, result.setting.detector.resize
    return {
        "boxes": result.boxes,
        **_record(result),
        "model": setting.detector.name,
        "size": list(resize.size_wh),
        "resize": resize.rule,
        "objective": setting.objective,
        "recall_weight": setting.recall_weight,
        "scale_jitter": setting.scale_jitter,
        "too_small": setting.too_small,
        "skipped": data.skipped.counts,
        "notes": [*data.notes, *setting.detector.notes],
    }


def fit_record(result: "Fit", data: "Dataset") -> dict[str, Any]:
    """Return the JSON object of `fit`."""
    record = check_record(result, data) | {"start": _record(result.start), "paste": paste(result).text}
    return record | ({"baseline": _record(result.baseline)} if result.baseline else {})


def _record(assessment: "Assessment") -> dict[str, Any]:
    record = {
        "anchors": assessment.anchors.tolist(),
        "metrics": assessment.metrics._asdict(),
        "score": assessment.score,
    }
    levels = [level._replace(anchors=level.anchors.tolist())._asdict() for level in assessment.levels]
    return record | ({"parameters": assessment.parameters, "levels": levels} if levels else {})


def _heading(result: "Check", data: "Dataset") -> list[str]:
    detector, too_small = result.setting.detector, result.setting.too_small
    left_out = {"under 2 px on both sides": too_small} if too_small else {}
    left_out |= data.skipped.counts
    boxes, images = count(result.boxes, "box", "boxes"), count(len(data.image_names), "image")
    resize = detector.resize
    lines = [
        f"Labels: {boxes} on {images} ({data.format})",
        f"Model: {detector.name}, assuming that images are {resize} (--resize {resize.rule})",
    ]
    if left_out:
        lines.append("Left out: " + "; ".join(f"{number:,} {reason}" for reason, number in left_out.items()))
    return [printable(line) for line in (*lines, *data.notes, *detector.notes)]


def _scores(result: "Check", columns: dict[str, "Assessment"]) -> list[str]:
    each = columns.values()
    rows = [["", *columns], ["Objective*", *(f"{a.score:.4f}" for a in each)]]
    rows += [[title, *(f"{getattr(a.metrics, name):.2%}" for a in each)] for name, title in _SHARES.items()]
    rows.append(["Anchors per box", *(f"{a.metrics.anchors_per_box:.2f}" for a in each)])
    for index, level in enumerate(result.levels):
        rows.append([f"Boxes on stride {level.stride}", *(f"{a.levels[index].boxes:,}" for a in each)])
    setting = result.setting
    meaning = f"  * mean best {_MATCHES[setting.objective]} + {setting.recall_weight:g} × recall"
    if setting.scale_jitter:
        meaning += f", with boxes scaled by ±{setting.scale_jitter:.0%} as in training"
    return [*table(rows), meaning]


def _join(*paragraphs: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
