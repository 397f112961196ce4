"""Which of a sweep's trials to recommend, and why."""

from collections.abc import Sequence

import numpy as np

from anchorjax.fitting.breakdowns import TOO_MANY_TINY
from anchorjax.fitting.results import Trial

ANCHOR_COST = 0.01  # What one more anchor must add to the objective: see docs/sweep.md.
_LEAST_SIZE_GAIN = 0.02  # What a larger input must add to it.


def _scores(trials: Sequence[Trial]) -> tuple[np.ndarray, str]:
    """Return the scores to choose by, and what to call them."""
    if any(trial.held_out is None for trial in trials):
        return np.array([trial.score for trial in trials]), "objective (too few images to hold any out)"
    return np.array([trial.held_out for trial in trials]), "held-out objective"


def best_count(trials: Sequence[Trial]) -> tuple[int, str]:
    """Return the trial whose score is highest once each anchor is paid for, and the reason."""
    (scores, name), counts = _scores(trials), np.array([trial.k for trial in trials])
    best = int(np.argmax(scores - ANCHOR_COST * counts))
    slopes = np.delete(scores - scores[best], best) / np.delete(counts - counts[best], best)
    fewer, more = slopes[:best], slopes[best:].clip(min=0)
    parts = [f"each anchor up to this number adds at least {fewer.min():.3f} to the {name}."] if best else []
    parts.append(
        f"Each further anchor adds at most {more.max():.3f}{'' if best else f' to the {name}'}."
        if len(more)
        else "No larger number was tried."
    )
    return best, " ".join([*parts, f"An anchor must add {ANCHOR_COST:g} to be worth having."])


def best_size(trials: Sequence[Trial]) -> tuple[int, str]:
    """Return the smallest input that shows the boxes and scores nearly the best, and the reason."""
    scores, name = _scores(trials)
    # A box that a small input loses altogether counts for nothing there.
    scores = scores * [trial.boxes for trial in trials] / max(trial.boxes for trial in trials)
    visible = np.array([trial.tiny < TOO_MANY_TINY for trial in trials])
    if not visible.any():
        return len(trials) - 1, (
            f"it is the largest tried, and still {trials[-1].tiny:.0%} of the boxes are tiny. Try larger "
            "inputs, tiling or a finer level."
        )
    best = int(np.argmax(visible & (scores >= scores[visible].max() - _LEAST_SIZE_GAIN)))
    return best, (
        f"it is the smallest input that is good enough. Only {trials[best].tiny:.0%} of the boxes "
        "are tiny, and "
        f"no larger input adds more than {_LEAST_SIZE_GAIN:g} to the {name}."
    )
