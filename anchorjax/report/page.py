"""One self-contained HTML page, from sections of sentences, tables, text to paste and plots."""

import base64
import io
import warnings
from collections.abc import Sequence
from pathlib import Path

lazy import jinja2
lazy import matplotlib
lazy from matplotlib.figure import Figure

from anchorjax.base.errors import InputError
from anchorjax.base.files import naming, read_start
from anchorjax.base.saving import require_saveable, save
from anchorjax.base.text import html_table, printable
from anchorjax.report.sections import Section


def require_page_path(target: Path) -> None:
    """Raise `InputError` unless a page can be written there, over nothing but an earlier one."""
    require_saveable(target)
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report needs a file name that ends in .html; got {target}")
    if target.exists():
        with naming(str(target)):
            start = read_start(str(target), 1024)
        if start and b"<title>anchorjax " not in start:
            raise InputError(
                f"{target} exists and is not a report of anchorjax, so it was left alone. Name another file"
            )


def write_page(target: Path, title: str, sections: Sequence[Section]) -> None:
    """Write the page to `target`. Its title starts with "anchorjax", by which a later run knows it."""
    page = _render(
        "page.html", title=f"anchorjax {title}", sections=sections, data_url=_data_url, html_table=html_table
    )
    require_page_path(target)
    save(target, page.encode(), keep_old=False)


def _render(template: str, **values: object) -> str:
    """Fill a template. Every value in it stays text: markup is escaped and control characters spelt out."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("anchorjax.report"),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(str(value)),
    )
    return environment.get_template(template).render(values)


def _data_url(figure: Figure) -> str:
    """Return a figure as an SVG image, whose text the browser sets: it has fonts for every script."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "page"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
