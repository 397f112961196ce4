"""A review in words and rows of cells, which the terminal and the page both show."""

from anchorjax.report.text import count
from anchorjax.results import Assessment, Fit
from anchorjax.reviews import Review
from anchorjax.service import Served

Rows = list[list[str]]

_MATCHES = {"iou": "IoU", "ratio": "side ratio"}
_SHARES = {
    "mean_iou": "Mean IoU",
    "recall": "Recall at IoU 0.5",
    "ratio_fitness": "Ratio fitness",
    "best_possible_recall": "Best possible recall",
}


def assumptions(review: Review) -> list[str]:
    """Return what was read, what was assumed and what was left out."""
    data, detector, too_small = review.data, review.problem.detector, review.problem.too_small
    boxes, images = count(review.result.boxes, "box", "boxes"), count(len(data.image_names), "image")
    resizes = " and ".join(map(str, (detector.resize, *review.problem.other_resizes)))
    lines = [
        f"Labels: {boxes} on {images} ({data.format})",
        f"Model: {detector.name}, assuming that images are {resizes} (--resize {detector.resize.rule})",
    ]
    if left_out := ({"under 2 px on both sides": too_small} if too_small else {}) | data.skipped.counts:
        lines.append(
            "Left out: " + "; ".join(f"{reason} ({number:,})" for reason, number in left_out.items())
        )
    return [*lines, *detector.notes]


def present_name(review: Review) -> str:
    """Return what to call the anchors that the detector had."""
    return "stock" if review.problem.detector.is_stock else "present"


def score_rows(review: Review) -> Rows:
    """Return the scores of the present anchors, the start and the fit, side by side under a header."""
    result = review.result
    columns: dict[str, Assessment] = {present_name(review): result}
    if isinstance(result, Fit):
        columns = {present_name(review): result.baseline} if result.baseline else {}
        columns |= {review.problem.detector.start_name: result.start, "refined": result}
    each = columns.values()
    rows = [["", *columns], ["Objective*", *(f"{a.score:.4f}" for a in each)]]
    rows += [[title, *(f"{getattr(a.metrics, name):.2%}" for a in each)] for name, title in _SHARES.items()]
    rows.append(["Anchors per box", *(f"{a.metrics.anchors_per_box:.2f}" for a in each)])
    for index, level in enumerate(result.levels):
        rows.append([f"Boxes on stride {level.stride}", *(f"{a.levels[index].boxes:,}" for a in each)])
    return rows


def objective_note(review: Review) -> str:
    """Return the footnote that says what the objective is."""
    problem = review.problem
    note = f"* mean best {_MATCHES[problem.goal.objective]} + {problem.goal.recall_weight:g} × matched"
    note += f" ({_MATCHES[problem.goal.objective]} past {problem.goal.threshold:.3g})"
    note += (
        f", with boxes scaled by ±{problem.scale_jitter:.0%} as in training" if problem.scale_jitter else ""
    )
    return note + (", weighted" if problem.boxes.weights is not None else "")


def service_rows(review: Review, most_classes: int | None = None) -> Rows:
    """Return the scores by shape, level and class under a header, the worst classes first."""
    found, before = review.breakdown, review.before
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


def losses(review: Review) -> list[str]:
    """Return sentences on the boxes that no anchors would save."""
    found, lines = review.breakdown, []
    if found.discarded and review.result.levels:
        lines.append(
            f"The trainer will discard {count(found.discarded, 'box', 'boxes')} as too small or too thin."
        )
    if found.crowded_out:
        share = found.crowded_out / review.result.boxes
        lines.append(
            f"Boxes that lose their cell and anchor to another: {found.crowded_out:,} ({share:.1%})."
        )
    return lines + ([found.advice] if found.advice else [])
