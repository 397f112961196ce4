"""`anchorjax sweep`."""

from typing import Annotated

import click

from anchorjax.cli import runtime
from anchorjax.cli.command import JsonFlag, panel
from anchorjax.cli.label_flags import LabelFlags
from anchorjax.cli.model_flags import ModelFlags
from anchorjax.cli.report_flags import ReportFlags
from anchorjax.cli.search_flags import DeviceFlag, GoalFlags, SeedFlag
from anchorjax.fitting.sweep_plans import counts_to_try, sizes_to_try
from anchorjax.report.progress import progress
lazy from anchorjax.fitting import sweeps
lazy from anchorjax.fitting.making import make_problem
lazy from anchorjax.report.sweep import sweep_json, sweep_sections, sweep_text

_varied = panel("What to vary")


def sweep(
    labels: LabelFlags,
    model: ModelFlags,
    goal: GoalFlags,
    page: ReportFlags,
    k: Annotated[
        str | None, _varied("1..15", "The numbers of anchors: a range, or a list such as 6,9,12.", "-k")
    ] = None,
    input_sizes: Annotated[str | None, _varied("640,960,1280", "Vary the input size instead.")] = None,
    seed: SeedFlag = 0,
    device: DeviceFlag = None,
    json: JsonFlag = False,
) -> None:
    """Say how many anchors you need, or what input size, by the score on held-out images."""
    detector, options = model.detector(), goal.options(model)
    if input_sizes is None:
        counts_to_try(k, detector)
    else:
        sizes_to_try(input_sizes, k, detector)
    with runtime.prepared(labels, detector, device) as data, progress("Sweeping"):
        found = sweeps.sweep(data, k, model=detector, input_sizes=input_sizes, seed=seed, **options)
    problem = make_problem(data, found.recommended.setting.detector, options | {"from_scratch": True})
    click.echo(sweep_json(found, problem) if json else sweep_text(found, problem))
    page.write("sweep", labels, lambda: sweep_sections(found, problem))
