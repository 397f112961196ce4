"""`anchorjax inspect`."""

import typer

from anchorjax.cli.command import JsonFlag
from anchorjax.cli.label_flags import LabelFlags
from anchorjax.cli.model_flags import ModelFlags


def inspect(labels: LabelFlags, model: ModelFlags, json: JsonFlag = False) -> None:
    """Describe the labels, and say what is wrong with them."""
    from anchorjax.report.text import as_json

    resize = model.detector().resize
    data = labels.load()
    record: dict[str, object] = {"format": data.format, "images": len(data.image_names), "boxes": len(data)}
    typer.echo(as_json(record) if json else f"{len(data):,} boxes, to be {resize}")
