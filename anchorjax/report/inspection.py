"""A diagnosis of labels, as text and as JSON."""

from collections.abc import Iterable, Iterator
from itertools import islice

from anchorjax.labels.dataset import Dataset
from anchorjax.labels.diagnosis import QUANTILES, Diagnosis
from anchorjax.report.text import count, printable, table
from anchorjax.resize import LEAST_SIDE, SCALES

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
        "image_sizes": [{"size": size, "images": images} for size, images in found.image_sizes.items()],
        "unknown_image_sizes": found.unknown_sizes,
        "resize": {"rule": found.resize.rule, "size": found.resize.size_wh},
        "sizes": {"unit": found.unit, "boxes": found.measured, **found.quantiles, "shares": found.shares},
        "notes": data.notes,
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


def _sizes(found: Diagnosis) -> Iterator[str]:
    if found.unit != "input pixels":
        yield f"Box sizes as labelled ({found.unit}): without image sizes they cannot be {found.resize}"
    else:
        some = f" ({count(found.measured, 'box', 'boxes')} on images of known size)"
        yield f"Box sizes in pixels, {found.resize}{some if found.measured < len(found.data) else ''}"
    rows = [[name, *map(_figure, values.values())] for name, values in found.quantiles.items()]
    rows[-1][0] = "width / height"
    yield from table([["", *QUANTILES], *rows])
    if found.shares:
        shares = ", ".join(f"{name} {share:.1%}" for name, share in found.shares.items())
        yield f"  {shares} (areas part at {SCALES['small']}² and {SCALES['medium']}²)"


def _ranking(title: str, counts: dict[str, int], most: int) -> Iterator[str]:
    total = sum(counts.values())
    rows = list(islice(counts.items(), most))
    if len(counts) > most:
        rows.append((f"{len(counts) - most:,} more", total - sum(number for _, number in rows)))
    yield title
    yield from table([[name, f"{number:,}", f"{number / total:.1%}"] for name, number in rows])


def _image_sizes(found: Diagnosis) -> Iterator[str]:
    counts = {"unknown": found.unknown_sizes} if found.unknown_sizes else {}
    counts |= {f"{width:g}x{height:g}": images for (width, height), images in found.image_sizes.items()}
    yield from _ranking("Image sizes", counts, _MOST_SIZES)
    if found.unknown_sizes:
        yield "  Put the images beside the labels, or give --image-size WxH."


def _findings(found: Diagnosis) -> Iterator[str]:
    data = found.data
    yield "Counted, but worth a look" if any(map(len, found.findings.values())) else "No box looks wrong."
    for kind, rows in found.findings.items():
        if len(rows):
            yield f"  {len(rows):,} {FINDINGS[kind]}"
        for row in rows[:_EXAMPLES]:
            size = size_text(data.wh[row])
            yield f"      {data.locate(row)}: {data.class_names[data.class_index[row]]}, {size}"


def _skipped(data: Dataset) -> Iterator[str]:
    yield "Skipped (--json lists all)" if data.skipped else "No box was skipped."
    for reason, number in data.skipped.counts.items():
        yield f"  {number:,} {reason}"
        yield from (
            f"      {data.skipped.origins.locate(row)}" for row in data.skipped.rows(reason)[:_EXAMPLES]
        )
    if not data.is_well_formed:
        yield "  Over 10% are malformed, so fit will stop. If the format is misread, give --labels-format."


def inspection_text(found: Diagnosis) -> str:
    """Return what `inspect` prints."""
    data = found.data
    headline = (
        f"{data.format} labels: {count(len(data.image_names), 'image')}, {count(len(data), 'box', 'boxes')}, "
        f"{count(len(found.classes), 'class', 'classes')}"
    )
    sections = [
        [headline + (f" ({data.deselected:,} more are not selected)" if data.deselected else "")],
        _sizes(found),
        _ranking("Classes", found.classes, _MOST_CLASSES),
        _image_sizes(found),
        _findings(found),
        _skipped(data),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections)
