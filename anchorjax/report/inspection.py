"""A diagnosis of labels, as text, as a page and as JSON. Nothing here imports JAX."""

from collections.abc import Iterable

import numpy as np

from anchorjax.base.resize import LEAST_SIDE, SCALES
from anchorjax.base.text import Rows, count
from anchorjax.labels.dataset import Dataset
from anchorjax.labels.diagnosis import QUANTILES, Diagnosis
from anchorjax.labels.record import WAYS_OUT
from anchorjax.labels.resizing import label_scale
from anchorjax.report.sections import Section, as_text
lazy from anchorjax.report import plots

_EXAMPLES = 3
_MOST_CLASSES = 20
_MOST_SIZES = 5
FINDINGS = {
    "outliers": "far from the others in size or shape",
    "duplicates": "the same as another in its image",
    "outside_image": "partly outside the image",
    "too_small": f"under {LEAST_SIDE:g} px on both sides at the input, which fit leaves out",
}


def _places(data: Dataset, rows: list[int]) -> list[dict[str, object]]:
    return [{"file": file, unit: position} for file, unit, position in map(data.origins.place, rows)]


def inspection_record(found: Diagnosis) -> dict[str, object]:
    """Return what `inspect --json` prints."""
    data = found.data
    return {
        "format": data.format,
        "images": len(data.image_names),
        "boxes": len(data),
        "mean_size": data.wh.mean(axis=0).tolist(),
        "unit": "normalised" if data.normalised else "px",
        "skipped": data.skipped.counts,
        "malformed": data.skipped.malformed,
        "deselected": data.deselected,
        "classes": found.classes,
        "image_sizes": [
            {"size": size, "images": int(images)} for *size, images in found.image_sizes.tolist()
        ],
        "unknown_image_sizes": found.unknown_sizes,
        "resize": {"rule": found.resize.rule, "size": found.resize.size_wh},
        "sizes": {"unit": found.unit, "boxes": found.measured, **found.quantiles, "shares": found.shares},
        "notes": data.notes + data.doubts,
        **{kind: _places(data, rows.tolist()) for kind, rows in found.findings.items()},
        "skipped_boxes": [
            {"reason": reason, "file": file} | ({unit: position} if position >= 0 else {})
            for reason, file, unit, position in data.skipped
        ],
    }


def _figure(value: float) -> str:
    """Return a size or a ratio with as many digits as are worth reading."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def size_text(wh: Iterable[float]) -> str:
    """Return a size such as "12.5 x 300"."""
    return " x ".join(map(_figure, wh))


def _sizes(found: Diagnosis) -> Section:
    if found.unit != "input pixels":
        title = f"Box sizes as labelled ({found.unit}): without image sizes they cannot be {found.resize}"
    else:
        some = f" ({count(found.measured, 'box', 'boxes')} on images of known size)"
        title = f"Box sizes in pixels, {found.resize}{some if found.measured < len(found.data) else ''}"
    rows = [[name, *map(_figure, values.values())] for name, values in found.quantiles.items()]
    rows[-1][0] = "width / height"
    shares = ", ".join(f"{name} {share:.1%}" for name, share in found.shares.items())
    note = f"{shares} (areas part at {SCALES['small']}² and {SCALES['medium']}²)"
    return Section(title, [[["", *QUANTILES], *rows], *([note] if shares else [])])


def _ranking(counted: str, names: Iterable[str], counts: list[int], most: int) -> Rows:
    total = sum(counts)
    rows = list(zip(names, counts[:most], strict=False))
    if len(counts) > most:
        rows.append((f"{len(counts) - most:,} more", sum(counts[most:])))
    return [
        ["", counted, "share"],
        *([name, f"{number:,}", f"{number / total:.1%}"] for name, number in rows),
    ]


def summary(found: Diagnosis) -> list[Section]:
    """Return the boxes' sizes, the classes and the image sizes."""
    unknown = [found.unknown_sizes] if found.unknown_sizes else []
    advice = ["Put the images beside the labels, or give --image-size WxH."] if unknown else []
    sizes = ["unknown"] * len(unknown) + [f"{w:g}x{h:g}" for w, h, _ in found.image_sizes[:_MOST_SIZES]]
    images = unknown + found.image_sizes[:, 2].astype(int).tolist()
    return [
        _sizes(found),
        Section("Classes", [_ranking("boxes", found.classes, list(found.classes.values()), _MOST_CLASSES)]),
        Section("Image sizes", [_ranking("images", sizes, images, _MOST_SIZES), *advice]),
    ]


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
    if not data.is_well_formed:
        parts.append(f"Over 10% are malformed, so fit will stop. {WAYS_OUT}.")
    parts += [f"fit will stop: {doubt}." for doubt in data.doubts]
    last = "anchorjax inspect --json lists them all." if parts else "No box looks wrong or was skipped."
    return Section("Label problems", [*parts, last])


def _headline(found: Diagnosis) -> str:
    data = found.data
    return (
        f"{data.format} labels: {count(len(data.image_names), 'image')}, {count(len(data), 'box', 'boxes')}, "
        f"{count(len(found.classes), 'class', 'classes')}"
    ) + (f" ({data.deselected:,} more are not selected)" if data.deselected else "")


def inspection_text(found: Diagnosis) -> str:
    """Return what `inspect` prints."""
    return as_text([Section(_headline(found)), *summary(found), problems_section(found)])


def inspection_sections(found: Diagnosis) -> list[Section]:
    """Return the page of `inspect`."""
    data = found.data
    odd = len(np.unique(np.concatenate(list(found.findings.values()))))
    verdict = f"{count(odd, 'box', 'boxes')} worth a look, {len(data.skipped):,} skipped"
    wh = data.wh * (label_scale(data, found.resize)[data.image_index] if found.unit == "input pixels" else 1)
    caption = f"The boxes' sizes ({found.unit}). Darker is more."
    return [
        Section(verdict if odd or data.skipped else "No box looks wrong", [_headline(found), *data.notes]),
        Section("Plot", plots={caption: plots.density(wh[~np.isnan(wh[:, 0])])}),
        *summary(found),
        problems_section(found),
    ]
