"""The flags that say which labels to read."""

from dataclasses import dataclass
from typing import Annotated

import click

from anchorjax.cli.command import panel
lazy from anchorjax.base.resize import Resize
lazy from anchorjax.base.text import printable
lazy from anchorjax.labels import Dataset, load

_flag = panel("Labels")


@dataclass(frozen=True)
class LabelFlags:
    """Where the labels are, how to read them, and which boxes to keep."""

    labels: Annotated[list[str], _flag(None, "Label files or folders.")]
    labels_format: Annotated[
        str | None, _flag("NAME", "The label format, if it is not recognised: yolo, voc, coco, csv, …")
    ] = None
    columns: Annotated[
        str | None, _flag("A,B", "The columns of a table or of text rows, such as image,-,x,y,w,h.")
    ] = None
    box_format: Annotated[
        str | None, _flag("NAME", "What a box's numbers mean: xyxy, xywh, cxcywh, xywh-percent, …")
    ] = None
    split: Annotated[
        str | None, _flag("NAME", "The split to read. A yaml or .data file means train, and a folder all.")
    ] = None
    image_size: Annotated[str | None, _flag("WxH", "The size of images that give none.")] = None
    classes: Annotated[list[str] | None, _flag("A,B", "Keep only these classes, by name or number.")] = None
    min_size: Annotated[
        float | None, _flag("PX", "Keep boxes with both sides at least this, at the input.")
    ] = None
    max_aspect: Annotated[
        float | None, _flag("X", "Keep boxes whose long side is at most X times the short, at the input.")
    ] = None
    only_image_size: Annotated[str | None, _flag("WxH", "Keep only images of this size.")] = None

    def load(self, resize: Resize | None = None) -> Dataset:
        """Read the labels, and select by their sizes after `resize`. Notes go to standard error."""
        data = load(
            self.labels,
            format=self.labels_format,
            split=self.split,
            image_size=self.image_size,
            columns=self.columns,
            box_format=self.box_format,
        )
        for note in data.notes:
            click.echo(f"note: {printable(note)}", err=True)
        classes = [
            name
            for given in self.classes or ()
            for name in ([given] if given in data.class_names else given.strip(", ").split(","))
        ]
        return data.select(
            classes=classes or None,
            min_size=self.min_size,
            max_aspect=self.max_aspect,
            image_size=self.only_image_size,
            resize=resize,
        )
