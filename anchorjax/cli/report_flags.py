"""The flag that asks for a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import click
lazy from matplotlib import rc_context, rcdefaults

from anchorjax.cli.command import panel
from anchorjax.cli.label_flags import LabelFlags
lazy from anchorjax.base.text import printable
lazy from anchorjax.report.page import require_page_path, write_page
lazy from anchorjax.report.sections import Section


@dataclass(frozen=True)
class ReportFlags:
    """Where the page goes. A bad path is refused at once, before any work."""

    report: Annotated[Path | None, panel("Output")("FILE.html", "Also write one page, with plots.")] = None

    def __post_init__(self) -> None:
        if self.report is not None:
            require_page_path(self.report)

    def write(self, command: str, labels: LabelFlags, sections: Callable[[], Sequence[Section]]) -> None:
        """Write the page, if one was asked for."""
        if self.report is None:
            return
        more = f" and {len(labels.labels) - 1:,} more" if len(labels.labels) > 1 else ""
        with rc_context():
            rcdefaults()  # The user's own style may need LaTeX, or a dark page.
            write_page(self.report, f"{command} {labels.labels[0]}{more}", sections())
        click.echo(f"Wrote {printable(str(self.report))}", err=True)
