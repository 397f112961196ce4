"""Independent answers in float64 NumPy, and seeded boxes to ask about."""

import itertools

import numpy as np


def boxes(n, seed=0, *, kinds=5, sizes=(12, 250)):
    """Sizes in pixels, from a few kinds of object at many distances."""
    rng = np.random.default_rng(seed)
    typical = rng.uniform(*np.log(sizes), (kinds, 1)) + rng.normal(0, 0.35, (kinds, 2))
    return np.exp(
        typical[rng.integers(kinds, size=n)] + rng.normal(0, 0.3, (n, 1)) + rng.normal(0, 0.15, (n, 2))
    )


def shape_iou(wh, anchors):
    wh, anchors = np.asarray(wh, float)[:, None], np.asarray(anchors, float)[None]
    overlap = np.minimum(wh, anchors).prod(2)
    return overlap / (wh.prod(2) + anchors.prod(2) - overlap)


def side_ratio(wh, anchors):
    ratios = np.asarray(wh, float)[:, None] / np.asarray(anchors, float)[None]
    return 1 / np.maximum(ratios, 1 / ratios).max(2)


MATCHES = {"iou": shape_iou, "ratio": side_ratio}


def metrics(wh, anchors, weights=None):
    iou, ratios = shape_iou(wh, anchors).max(1), side_ratio(wh, anchors)
    ratio = ratios.max(1)
    values = iou, iou >= 0.5, ratio * (ratio > 0.25), ratio > 0.25, (ratios > 0.25).sum(1)
    return [np.average(value, weights=weights) for value in values]


def objective(wh, anchors, match="iou", recall_weight=0.1, jitter=0.0, weights=None):
    scales = 1 + jitter * np.linspace(-1, 1, 201)[1::2] if jitter else [1]
    best = np.array([MATCHES[match](wh * scale, anchors).max(1) for scale in scales])
    worth = best + recall_weight * (best >= 0.5 if match == "iou" else best > 0.25)
    return np.average(worth.mean(0), weights=weights)


def soft_objective(anchors, wh, weights, match, temperature, recall_weight):
    best = temperature * np.logaddexp.reduce(MATCHES[match](wh, anchors) / temperature, axis=1)
    recall = 1 / (1 + np.exp(((0.5 if match == "iou" else 0.25) - best) / temperature))
    return np.average(best + recall_weight * recall, weights=weights)


def finite_differences(function, point, step=1e-6):
    slopes = np.zeros(point.shape)
    for index in np.ndindex(point.shape):
        nudge = np.zeros(point.shape)
        nudge[index] = step
        slopes[index] = (function(point + nudge) - function(point - nudge)) / (2 * step)
    return slopes


def assert_usable(anchors, k):
    """There are k finite, positive anchors, any two of which differ by 2% on some side."""
    assert anchors.shape == (k, 2)
    assert np.isfinite(anchors).all()
    assert (anchors > 0).all()
    for a, b in itertools.combinations(anchors, 2):
        assert (np.abs(a - b) / np.maximum(a, b)).max() >= 0.02, (a, b)


def assert_in_range(levels, cells=2, side_cells=0):
    for index, level in enumerate(levels):
        sizes = np.sqrt(level.anchors.prod(1))
        assert (level.anchors >= 1).all()
        assert index == 0 or (sizes >= cells * level.stride).all()
        assert index == 0 or (level.anchors >= side_cells * level.stride).all()
        assert index == len(levels) - 1 or (sizes <= 12 * level.stride).all()


def trained(wh, levels, rule, scales=(0.5, 1.5), weights=None, thinnest=np.inf, least_side=0, closer=True):
    """The default objective, box by box and anchor by anchor, as docs/method.md states it."""
    anchors = np.concatenate([level.anchors for level in levels])
    strides = np.concatenate([[level.stride] * len(level.anchors) for level in levels])
    worths, counts, fed, short = [], [], [], []
    for scale in np.linspace(*scales, 81)[1::2]:
        seen = wh * scale
        iou, ratio = shape_iou(seen, anchors), side_ratio(seen, anchors)
        best = np.arange(len(anchors)) == iou.argmax(1)[:, None]
        trains = {"v3": best, "v4": best | (iou > 0.213), "v5": ratio > 0.25}[rule]
        suits = np.minimum(seen.min(1)[:, None] / (2 * strides[None]), 1)
        suits *= np.where(
            strides < strides.max(), np.minimum(12 * strides[None] / seen.prod(1)[:, None] ** 0.5, 1), 1
        )
        suits = (suits / suits.max(1)[:, None]) ** 2
        learned = np.where((iou < 0.5) & closer, 1 - (1 - 2 * iou) ** 2, 1)
        harm = (trains * (1 - suits)).sum(1) / np.maximum(trains.sum(1), 1)
        close = np.sort(trains * iou**2)
        harm += 0.2 * close[:, :-1].sum(1)
        matched = trains.any(1) if rule == "v5" else iou.max(1) >= 0.5
        worths.append((trains * suits * learned).max(1) - harm * (rule != "v5") + 0.1 * matched)
        kept = (seen.min(1) > least_side) & (seen.max(1) < thinnest * seen.min(1))
        counts.append(kept * (1 if weights is None else weights))
        fed.append([trains[:, strides == level.stride].any(1) for level in levels])
        short.extend(seen.min(1))
    harm = 0
    for level, trains in zip(levels[1:], np.hstack(fed)[1:] * (rule == "v5"), strict=True):
        share = np.average(trains, weights=np.ravel(counts))
        too_small = trains * np.maximum(1 - (np.array(short) / (2 * level.stride)) ** 2, 0)
        harm += share / (share + 1 / 300) * max(1 - 5 * share, 0) + np.average(
            too_small, weights=np.ravel(counts)
        )
    return np.average(worths, weights=counts) - 0.5 * harm / len(levels)
