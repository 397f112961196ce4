"""`anchorjax fit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import click

from anchorjax.base.errors import InputError
from anchorjax.cli import runtime
from anchorjax.cli.command import JsonFlag, VerboseFlag, panel
from anchorjax.cli.label_flags import LabelFlags
from anchorjax.cli.model_flags import AnchorsFlag, ModelFlags
from anchorjax.cli.report_flags import ReportFlags
from anchorjax.cli.search_flags import AnchorFlags, DeviceFlag, GoalFlags, SeedFlag, as_yolo
from anchorjax.report.progress import progress
lazy from anchorjax.configs.paste import for_framework
lazy from anchorjax.configs.write import check_writable
lazy from anchorjax.fitting.reports import report_fit
lazy from anchorjax.report import json_records, page_fit, terminal

_output = panel("Output")

CeilingFlag = Annotated[bool, _output(None, "Also prove the best mean IoU that so many anchors could have.")]


@dataclass(frozen=True)
class OutputFlags:
    """Where the anchors go."""

    write: Annotated[
        Path | None, _output("FILE", "Write the --model file with the new anchors, here or over itself.")
    ] = None
    force: Annotated[bool, _output(None, "Write new anchors even after keep or unknown.")] = False


def fit(
    labels: LabelFlags,
    model: ModelFlags,
    shape: AnchorFlags,
    goal: GoalFlags,
    output: OutputFlags,
    page: ReportFlags,
    anchors: AnchorsFlag = None,
    ceiling: CeilingFlag = False,
    seed: SeedFlag = 0,
    device: DeviceFlag = None,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Find anchors for your labels, and say whether to replace the current ones."""
    detector = shape.applied(model.detector(), anchors)
    for_framework(detector, detector.framework)  # Refuses counts that the framework cannot express.
    if output.write:
        check_writable(detector, output.write)
    elif output.force:
        raise InputError("--force needs --write FILE. To see the new anchors after keep, use --verbose")
    if ceiling:
        as_yolo(detector, "--ceiling")
    with runtime.prepared(labels, detector, device) as data, progress("Fitting"):
        report = report_fit(data, detector, group_by=shape.group_by, seed=seed, **goal.options(model))
        if ceiling:
            report = report.with_ceiling(seed)
    if output.write:
        report = report.written_to(output.write, force=output.force)
    click.echo(json_records.fit_json(report) if json else terminal.fit_text(report, verbose=verbose))
    page.write("fit", labels, lambda: page_fit.fit_sections(report, verbose=verbose))
