"""`anchorjax demo`."""

import tempfile
from pathlib import Path

import click

from anchorjax.cli.command import JsonFlag, VerboseFlag
from anchorjax.cli.fit import CeilingFlag, OutputFlags, fit
from anchorjax.cli.label_flags import LabelFlags
from anchorjax.cli.model_flags import ModelFlags
from anchorjax.cli.report_flags import ReportFlags
from anchorjax.cli.search_flags import AnchorFlags, DeviceFlag, GoalFlags
lazy from anchorjax.synthetic import write_street_scenes


def demo(
    model: ModelFlags,
    page: ReportFlags,
    ceiling: CeilingFlag = False,
    device: DeviceFlag = None,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Generate a labelled data set and fit anchors to it. It needs no files."""
    click.echo("These labels are generated, not real. For yours, run: anchorjax fit LABELS\n", err=json)
    with tempfile.TemporaryDirectory() as folder:
        labels = write_street_scenes(Path(folder, "labels.csv"))
        flags = LabelFlags([str(labels)]), model, AnchorFlags(), GoalFlags(), OutputFlags(), page
        fit(*flags, ceiling=ceiling, device=device, verbose=verbose, json=json)
