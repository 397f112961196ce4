"""The page of `inspect`, and the section on label problems that every page has. Nothing here imports JAX."""

import numpy as np

from anchorjax.labels.diagnosis import Diagnosis
from anchorjax.report.inspection import FINDINGS, inspection_text, size_text
from anchorjax.report.page import Rows, Section, Verbatim
from anchorjax.report.text import count

_EXAMPLES = 5


def inspection_sections(found: Diagnosis) -> list[Section]:
    """Return what is wrong in a line, the boxes' sizes, what the terminal shows, and the problems."""
    from anchorjax import plots

    data, (headline, *paragraphs) = found.data, inspection_text(found).split("\n\n")
    odd = len(np.unique(np.concatenate(list(found.findings.values()))))
    verdict = f"{count(odd, 'box', 'boxes')} worth a look, {len(data.skipped):,} skipped"
    wh = data.wh
    if found.unit == "input pixels":
        wh = wh * found.resize.label_scale(data)[data.image_index]
    caption = f"The boxes' sizes ({found.unit}). Darker is more."
    sections = [
        Section(verdict if odd or data.skipped else "No box looks wrong", [headline, *data.notes]),
        Section("Plot", plots={caption: plots.density(wh[~np.isnan(wh[:, 0])])}),
    ]
    for paragraph in paragraphs[:-2]:  # The last two are the problems.
        title, *lines = paragraph.splitlines()
        sections.append(Section(title, [Verbatim(lines)]))
    return [*sections, problems_section(found)]


def problems_section(found: Diagnosis) -> Section:
    """Return each kind of doubtful or skipped box, with the first few places."""
    data, skipped = found.data, found.data.skipped
    parts: list[str | Rows] = []
    for kind, rows in found.findings.items():
        if len(rows):
            examples = [
                [data.locate(row), data.class_names[data.class_index[row]], size_text(data.wh[row])]
                for row in rows[:_EXAMPLES]
            ]
            parts += [f"{len(rows):,} {FINDINGS[kind]}:", [["where", "class", "as labelled"], *examples]]
    for reason, number in skipped.counts.items():
        places = [[skipped.origins.locate(row)] for row in skipped.rows(reason)[:_EXAMPLES]]
        parts += [f"{number:,} skipped ({reason}):", [["where"], *places]]
    last = "anchorjax inspect --json lists them all." if parts else "No box looks wrong or was skipped."
    return Section("Label problems", [*parts, last])
