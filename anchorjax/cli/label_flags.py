"""The flags that say which labels to read."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from anchorjax.labels import Dataset

PANEL = "Labels"


@dataclass(frozen=True)
class LabelFlags:
    """Where the labels are, and how to read them."""

    labels: Annotated[list[Path], typer.Argument(help="Label files or folders.", show_default=False)]
    image_size: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="The size of images that give none.", rich_help_panel=PANEL),
    ] = None

    def load(self) -> "Dataset":
        """Read the labels."""
        from anchorjax.labels import load

        return load(*self.labels, image_size=self.image_size)
