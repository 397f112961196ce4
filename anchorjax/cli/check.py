"""`anchorjax check`."""

import click

from anchorjax.cli import runtime
from anchorjax.cli.command import JsonFlag, VerboseFlag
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
lazy from anchorjax.fitting.reports import report_check
lazy from anchorjax.report import json_records, page_fit, terminal

_STATUS = {"keep": 0, "replace": 1, "unknown": 3}


def check(
    labels: LabelFlags,
    model: ModelFlags,
    goal: GoalFlags,
    page: ReportFlags,
    anchors: AnchorsFlag = None,
    per_level: PerLevelFlag = None,
    seed: SeedFlag = 0,
    device: DeviceFlag = None,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Say whether to keep the current anchors. Exits with 0 for keep, 1 for replace and 3 for unknown."""
    detector = AnchorFlags().applied(per_level_applied(model.detector(), per_level), anchors)
    with runtime.prepared(labels, detector, device) as data, progress("Checking"):
        report = report_check(data, detector, seed=seed, **goal.options(model))
    click.echo(json_records.fit_json(report) if json else terminal.fit_text(report, verbose=verbose))
    page.write("check", labels, lambda: page_fit.fit_sections(report))
    if report.verdict:
        raise click.exceptions.Exit(_STATUS[report.verdict.verdict])
