"""`anchorjax check`."""

import typer

from anchorjax.cli import runtime
from anchorjax.cli.command import JsonFlag
from anchorjax.cli.label_flags import LabelFlags
from anchorjax.cli.model_flags import AnchorsFlag, ModelFlags
from anchorjax.cli.report_flags import ReportFlags
from anchorjax.cli.search_flags import (
    AnchorFlags,
    DeviceFlag,
    GoalFlags,
    PerLevelFlag,
    SeedFlag,
    per_level_applied,
)
from anchorjax.report.progress import progress


def check(
    labels: LabelFlags,
    model: ModelFlags,
    goal: GoalFlags,
    page: ReportFlags,
    anchors: AnchorsFlag = None,
    per_level: PerLevelFlag = None,
    seed: SeedFlag = 0,
    device: DeviceFlag = None,
    json: JsonFlag = False,
) -> None:
    """Score the model's present anchors on your labels. Exits with 1 if they should be replaced."""
    detector = AnchorFlags().applied(per_level_applied(model.detector(), per_level), anchors)
    data = runtime.prepare(labels, detector, device)
    from anchorjax.report import json_records, page_review, terminal
    from anchorjax.reviews import review_check

    with progress("Checking"):
        review = review_check(data, detector, seed=seed, **goal.options(model))
    typer.echo(json_records.review_json(review) if json else terminal.review_text(review))
    page.write("check", labels, lambda: page_review.review_sections(review))
    if review.verdict and review.verdict.verdict == "replace":
        raise typer.Exit(1)
