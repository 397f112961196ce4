"""Plots of results, as Matplotlib figures. None touches pyplot, so none opens a window or needs closing."""

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from anchorjax.base.arguments import as_sizes
from anchorjax.base.text import printable
from anchorjax.frameworks.plain import CLUSTERS
from anchorjax.labels import Dataset
from anchorjax.labels.resizing import at_input
from anchorjax.search.points import Points
lazy from anchorjax.fitting.breakdowns import Breakdown
lazy from anchorjax.fitting.results import Assessment, Check, Fit, Refinement, Sweep

__all__ = ["anchors", "ascent", "best_iou", "classes", "density", "scores"]

# Okabe and Ito's orange and blue, which colour-blind readers can tell apart.
_NEW, _OLD, _INK = "#d55e00", "#0072b2", "#444444"
_WIDTH = 4.8  # Inches: text is still legible when this is a phone's width.
_MOST_DOTS, _MOST_CLASSES, _LONGEST_NAME = 1000, 20, 18
_MOST_BOXES = 1 << 18  # A sample of this many draws the same picture.
_FEW_ANCHORS = 16
_REGION_CELLS = 160


def density(data: object, result: Check | None = None, *, old_regions: bool = False) -> Figure:
    """Plot the boxes' sizes on log axes, with a result's anchors and the region of shapes that each wins.

    Args:
        data: (N, 2) sizes; or a `Dataset`, which is resized as the result's was, or else to 640.
        result: A fit, whose old anchors are shown too; or a check.
        old_regions: Draw the regions of a fit's old anchors, in place of those of its new ones.
    """
    detector = result.setting.detector if result else CLUSTERS
    wh = (
        at_input(data, detector.resize, long_edges=detector.trainer.long_edges).wh
        if isinstance(data, Dataset)
        else as_sizes(data, "data")
    )
    if len(wh) > _MOST_BOXES:
        wh = wh[np.random.default_rng(0).integers(len(wh), size=_MOST_BOXES)]
    logs, sets = np.log(wh, dtype=float).T, _anchor_sets(result) if result else []
    # A few strays among many boxes must not squeeze the rest into a corner.
    shown = np.quantile(logs, [1e-4, 1 - 1e-4], axis=1, method="nearest").T
    shown = np.hstack([shown, *(np.log(each.anchors).T for _, each, _ in sets)])
    limits = np.stack([shown.min(axis=1) - 0.25, shown.max(axis=1) + 0.25], axis=1)
    figure, axes = _figure(4.7)
    axes.set(xscale="log", yscale="log", xlim=np.exp(limits[0]), ylim=np.exp(limits[1]))
    axes.set(xlabel="width", ylabel="height")
    for axis, (low, high) in zip((axes.xaxis, axes.yaxis), limits, strict=True):
        steps = (1, 1.5, 2, 3, 5, 7) if high - low < 2.5 else (1, 3) if high - low < 8 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=9))
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(ticker.NullLocator())
    _draw_boxes(axes, logs, limits)
    for name, each, colour in sets:
        face = "white" if colour == _OLD else colour
        size = 42 if len(each.anchors) <= _FEW_ANCHORS else 20
        marker = "s" if colour == _OLD else "o"
        w, h = each.anchors.T
        axes.scatter(w, h, size, marker=marker, fc=face, ec=colour, lw=1.3, label=name, zorder=3)
    if result:
        _, owner, colour = sets[0 if old_regions else -1]
        _draw_regions(axes, owner.anchors, result.setting.objective, limits, colour)
        _legend(figure)
    return figure


def _draw_boxes(axes: Axes, logs: np.ndarray, limits: np.ndarray) -> None:
    if logs.shape[1] <= _MOST_DOTS:
        axes.scatter(np.exp(logs[0]), np.exp(logs[1]), 9, _INK, alpha=0.4, lw=0, rasterized=True)
        return
    bins = int(np.clip(logs.shape[1] ** 0.5 / 2, 32, 64))
    counts, across, down = np.histogram2d(logs[0], logs[1], bins, limits)
    greys = ListedColormap(colormaps["Greys"](np.linspace(0.1, 0.65, 64)))
    cells = np.ma.masked_equal(counts.T, 0)
    axes.pcolormesh(np.exp(across), np.exp(down), cells, cmap=greys, norm=PowerNorm(0.5, 0), rasterized=True)


def _draw_regions(axes: Axes, wh: np.ndarray, objective: str, limits: np.ndarray, colour: str) -> None:
    across, down = np.meshgrid(*(np.linspace(low, high, _REGION_CELLS) for low, high in limits))
    centre, logs = limits.mean(axis=1)[:, None], np.log(wh).T
    grid = np.stack([across.ravel(), down.ravel()])
    gaps = np.abs(grid[:, None] - logs[..., None])
    if objective == "iou":
        matches = np.log(Points(grid - centre, np.ones(1)).ious(logs - centre) + 1e-30)
    else:
        matches = -gaps.max(axis=0)
    matches = matches - 0.005 * np.hypot(gaps[0], gaps[1])  # Matches tie over whole areas: the nearer wins.
    if len(wh) < 2:
        return
    second, first = np.partition(matches, -2, axis=0)[-2:]
    thickness = 0.5 if len(wh) <= _FEW_ANCHORS else 0.2
    for match in matches:
        lead = (match - np.where(match == first, second, first)).reshape(across.shape)
        if lead.min() < 0 < lead.max():
            axes.contour(np.exp(across), np.exp(down), lead, [0], colors=colour, linewidths=thickness)


def anchors(result: Check) -> Figure:
    """Draw a result's anchors to scale around one centre, a panel for each level, over a fit's old ones."""
    sets, panels = _anchor_sets(result), max(len(result.levels), 1)
    columns = min(panels, 2 if panels == 4 else 3)
    rows = -(-panels // columns)
    figure = Figure((_WIDTH, (min(_WIDTH / columns, 3.6) + 0.55) * rows + 0.3), layout="constrained")
    for index in range(panels):
        axes, reach = figure.add_subplot(rows, columns, index + 1, aspect="equal"), 0.0
        for name, each, colour in sets:
            wh = each.levels[index].anchors if each.levels else each.anchors
            reach, style = max(reach, wh.max(initial=0) * 0.55), ":" if colour == _OLD else "-"
            for slot, (w, h) in enumerate(wh):
                label = None if index or slot else name
                axes.add_patch(
                    Rectangle((-w / 2, -h / 2), w, h, fill=False, ec=colour, ls=style, label=label)
                )
        if result.levels:
            cell = result.levels[index].stride
            label, reach = None if index else "one cell", max(reach, cell * 0.55)
            axes.add_patch(Rectangle((-cell / 2, -cell / 2), cell, cell, fc="0.85", zorder=0, label=label))
            axes.set_title(f"stride {cell}", fontsize="medium")
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), yticks=[])
        axes.xaxis.set_major_locator(ticker.MaxNLocator(4, symmetric=True))
        axes.tick_params(labelsize="small")
        axes.spines[["left", "right", "top"]].set_visible(False)
    _legend(figure)
    return figure


def scores(sweep: Sweep) -> Figure:
    """Plot a sweep's objective against k or the input size, and mark its recommendation."""
    figure, axes = _figure(3.4)
    trials, by_k = sweep.trials, sweep.over == "k"
    places = [trial.k if by_k else index for index, trial in enumerate(trials)]
    axes.plot(places, [trial.score for trial in trials], "s:", color=_OLD, mfc="none", label="all images")
    if any(trial.held_out is not None for trial in trials):
        held_out = np.array([trial.held_out for trial in trials], float)
        axes.plot(places, held_out, "o-", color=_NEW, ms=4, label="held out")
    axes.axvline(places[trials.index(sweep.recommended)], color=_INK, lw=1, ls="--", label="recommended")
    names = [str(trial.k) if by_k else "{}x{}".format(*trial.size) for trial in trials]
    every = -(-len(trials) // (16 if by_k else 5))
    axes.set_xticks(places[::every], names[::every])
    axes.set(xlabel="anchors" if by_k else "input size", ylabel="objective")
    axes.grid(axis="y", color="0.9")
    _legend(figure)
    return figure


def best_iou(after: Breakdown, before: Breakdown | None = None) -> Figure:
    """Plot how the boxes' best IoU is distributed, from `breakdown` of the new anchors and of the old."""
    figure, axes = _figure(3.2)
    bins = int(np.clip(len(after.best_iou) ** 0.5, 5, 25)) * 2
    for name, found, colour in _compared(after, before):
        counts, edges = np.histogram(found.best_iou.clip(0, 1), bins, (0, 1))
        axes.stairs(counts / counts.sum(), edges, fill=True, color=colour, alpha=0.15)
        axes.stairs(counts / counts.sum(), edges, color=colour, lw=1.5, label=name)
    axes.set(xlim=(0, 1), xlabel="best IoU", ylabel="share of boxes")
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    _legend(figure)
    return figure


def classes(after: Breakdown, before: Breakdown | None = None) -> Figure:
    """Plot the mean IoU of the 20 classes that are matched worst; for an array, of each kind of shape."""
    parts = sorted(after.classes or after.shapes, key=lambda part: part.mean_iou)[:_MOST_CLASSES]
    figure, axes = _figure(1.2 + 0.24 * len(parts))
    compared = _compared(after, before)
    for row, (name, found, colour) in enumerate(compared):
        means = {part.name: part.mean_iou for part in found.classes or found.shapes}
        thickness = 0.76 / len(compared)
        places = np.arange(len(parts)) + (row + 0.5) * thickness - 0.38
        axes.barh(places, [means.get(part.name, 0) for part in parts], thickness, color=colour, label=name)
    names = [printable(part.name) for part in parts]
    names = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    axes.set_yticks(range(len(parts)), names, parse_math=False, usetex=False)
    axes.set(xlim=(0, 1), ylim=(len(parts) - 0.5, -0.5), xlabel="mean IoU", axisbelow=True)
    axes.grid(axis="x", color="0.9")
    _legend(figure)
    return figure


def ascent(result: Fit | Refinement) -> Figure:
    """Plot the soft objective at each step. It can dip: each stage is sharper, and on finer cells."""
    figure, axes = _figure(2.8)
    axes.plot(result.history, color=_NEW, label="soft objective")
    axes.axhline(result.score, color=_INK, lw=1, ls="--", label="final objective")
    axes.set(xlabel="step", ylabel="objective")
    _legend(figure)
    return figure


def _figure(height: float) -> tuple[Figure, Axes]:
    figure = Figure((_WIDTH, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["right", "top"]].set_visible(False)
    return figure, axes


def _legend(figure: Figure) -> None:
    figure.legend(loc="outside upper center", ncols=3, frameon=False, columnspacing=1.2, handlelength=1.5)


def _anchor_sets(result: Check) -> list[tuple[str, Assessment, str]]:
    """Return the name, the anchors and the colour of the old set, if there is one, and of the result's."""
    old = getattr(result, "baseline", None)
    return (
        [("current anchors", old, _OLD), ("new anchors", result, _NEW)]
        if old
        else [("anchors", result, _NEW)]
    )


def _compared(after: Breakdown, before: Breakdown | None) -> list[tuple[str, Breakdown, str]]:
    if before is None:
        return [("anchors", after, _NEW)]
    return [("current anchors", before, _OLD), ("new anchors", after, _NEW)]
