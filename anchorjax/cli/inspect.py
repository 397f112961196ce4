"""`anchorjax inspect`."""

import click

from anchorjax.cli.command import JsonFlag
from anchorjax.cli.label_flags import LabelFlags
from anchorjax.cli.model_flags import ModelFlags
from anchorjax.cli.report_flags import ReportFlags
lazy from anchorjax.base.text import as_json
lazy from anchorjax.labels.diagnosis import diagnose
lazy from anchorjax.labels.slicing import sliced
lazy from anchorjax.report.inspection import inspection_record, inspection_sections, inspection_text


def inspect(labels: LabelFlags, model: ModelFlags, page: ReportFlags, json: JsonFlag = False) -> None:
    """Describe the labels, and say what is wrong with them."""
    resize = model.detector().resize
    data = labels.load(resize)
    found = diagnose(data if model.tile is None else sliced(data, model.tile), resize)
    click.echo(as_json(inspection_record(found)) if json else inspection_text(found))
    page.write("inspect", labels, lambda: inspection_sections(found))
