"""Find anchors: `fit`, and its two halves, `kmeans` and `refine`."""

from dataclasses import replace
from typing import Unpack

import jax
import numpy as np
import optax

from anchorjax.base.arguments import Seed, as_count, as_real, as_whole, count_twins, seeded
from anchorjax.base.errors import InputError
from anchorjax.base.resize import Size
from anchorjax.fitting.level_harm import searched_space
from anchorjax.fitting.lost import rescued
from anchorjax.fitting.making import Options, make_problem
from anchorjax.fitting.models import Model, choose_detector, detector_for
from anchorjax.fitting.prior_scaling import suggested_scaling
from anchorjax.fitting.problem import Problem
from anchorjax.fitting.results import Clustering, Fit, Group, Refinement
from anchorjax.fitting.scoring import assess, require_current, setting_of
from anchorjax.search.ascent import Schedule, ascend, require_optimizer
from anchorjax.search.metrics import tally
from anchorjax.search.shapes import Shapes
from anchorjax.search.solver import Solution, solve
lazy from anchorjax.fitting.bands import partition, solve_in_bands
lazy from anchorjax.search import kmeans as lloyd


def fit(
    data: object,
    k: int | None = None,
    *,
    model: Model = "yolov5",
    anchors: object = None,
    group_by: str | None = None,
    seed: Seed = 0,
    **options: Unpack[Options],
) -> Fit:
    """Find the anchors that serve a detector best on these boxes.

    They maximise what its trainer learns from the boxes, and an anchor moves only where that pays. Plain
    clusters and `from_scratch` maximise the mean best match. See docs/method.md.

    Args:
        data: A `Dataset`, which is resized to the input; or (N, 2) sizes, which are used as they are.
        k: How many anchors: by default as many as the model has, or 9.
        model: A preset's name, a `Detector`, or None for plain clusters in any unit.
        anchors: (k, 2) input pixels to stand in for the model's own, as the baseline and as one more start.
        group_by: "level" fits each level to the boxes of its sizes alone, and "quantile" to an equal share
            of the boxes; "image-size" adds a whole fit for each size of image.
        seed: A number or a JAX key. The same boxes and seed give the same anchors.
        **options: See `Options`.

    >>> fit([[10, 20]] * 5 + [[80, 40]] * 3, k=2, model=None).anchors.tolist()
    [[10.0, 20.0], [80.0, 40.0]]
    """
    return fit_problem(
        make_problem(data, detector_for(model, options, anchors=anchors, k=k), options), seed, group_by
    )


def fit_problem(problem: Problem, seed: Seed, group_by: str | None = None) -> Fit:
    """Return the fit of a problem."""
    if group_by not in (None, "image-size"):
        problem = problem.seeking(closest=True)
    detector, rng = problem.detector, seeded(seed)
    space, current = detector.space(), detector.current()
    searched, first, history = search(problem, rng, group_by)
    parameters = rescued(problem, searched, lambda other: search(other, rng).parameters)
    fitted, start, *had = assess(
        problem, (space, parameters), (space, first), *([current] if current else [])
    )
    # The search goes by a summary, so anchors that were already the best can come back a little worse.
    # A fit by groups, or one that wins back lost boxes, gives up some score on purpose.
    own = None if group_by or parameters is not searched else detector.start()
    if own is not None and had and had[0].score > fitted.score:
        own = space.settle(space.admit(own))
        if (kept := assess(problem, (space, own))[0]).score > fitted.score:
            parameters, fitted = own, kept
    groups = []
    for name, group in (partition(problem, group_by) if group_by else {}).items():
        if group.has_weight:
            found = search(group, rng).parameters if group_by == "image-size" else parameters
            groups.append(Group(name, len(group), *assess(group, (space, found))))
    suggested = suggested_scaling(problem, fitted.anchors, space.levels)
    return Fit(
        **vars(replace(fitted, parameters=fitted.parameters | suggested)),
        boxes=len(problem),
        setting=setting_of(problem),
        baseline=had[0] if had else None,
        start=start,
        history=history,
        groups=tuple(groups),
        detector=detector.with_parameters(parameters),
    )


def search(problem: Problem, rng: np.random.Generator, group_by: str | None = None) -> Solution:
    """Solve a problem, with the detector's current anchors as one more start; or band by band."""
    space = searched_space(problem)
    if group_by not in (None, "image-size"):
        return solve_in_bands(problem, space, group_by, rng)
    return solve(space, problem.goal, problem.stages(space), rng, problem.detector.start())


def refine(
    wh: object,
    anchors: object = None,
    *,
    model: Model = None,
    optimizer: optax.GradientTransformation | None = None,
    steps: int = 200,
    temperatures: tuple[float, float] = (0.03, 0.001),
    **options: Unpack[Options],
) -> Refinement:
    """Improve anchors by gradient ascent on the annealed soft objective, in log space.

    From distinct anchors that are within range, the result's `score` is never lower than the start's.

    Args:
        wh: (N, 2) sizes in the anchors' unit, or a `Dataset`, which is resized to the input first.
        anchors: (k, 2) the start; by default the model's own.
        model: A preset's name or a `Detector`, whose objective it then climbs; or None.
        optimizer: Any optax optimiser, set up to minimise as usual; by default Adam with a falling rate.
        steps: How many steps to take.
        temperatures: The first and the last temperature of `soft_objective`.
        **options: See `Options`. Here `scale_jitter` is 0 unless it is given.

    >>> result = refine([[10, 20], [80, 40]], [[14, 14], [60, 60]])
    >>> round(result.start.metrics.mean_iou, 2), round(result.metrics.mean_iou, 2)
    (0.55, 1.0)
    """
    require_optimizer(optimizer)
    schedule = Schedule.checked(steps, temperatures)
    options["scale_jitter"] = options.get("scale_jitter") or 0
    problem = make_problem(wh, detector_for(model, options, anchors=anchors), options)
    current = require_current(problem.detector)
    space, near = problem.detector.space(), problem.detector.start()
    if near is None:
        raise InputError("refine cannot change the number of anchors: use fit for that")
    settled = space.settle(space.admit(near))
    cells = problem.stages(space)[-1]
    climbed = ascend(space, problem.goal, space.admit(settled)[None], cells, schedule, optimizer)
    start, *candidates = assess(
        problem, current, (space, space.settle(climbed.parameters[0])), (space, settled)
    )
    in_range = np.allclose(np.sort(space.admit(near), axis=0), np.sort(near, axis=0), rtol=1e-6, atol=0)
    if in_range and not count_twins(start.anchors):
        candidates.append(start)
    return Refinement(
        **vars(max(candidates, key=lambda each: each.score)), start=start, history=climbed.history[0]
    )


def kmeans(
    wh: object,
    k: int = 9,
    *,
    seed: Seed = 0,
    weights: object = None,
    distance: str = "iou",
    update: str | None = None,
    restarts: int = 32,
    max_iterations: int = 300,
    tolerance: float = 1e-4,
    size: Size | None = None,
    resize: str | None = None,
) -> Clustering:
    """Cluster sizes by K-means++. Every restart runs on a coarse summary, and the best goes on to a fine one.

    Args:
        wh: (N, 2) sizes in any unit, or a `Dataset`, which is resized to the input first.
        k: How many clusters.
        seed: The same boxes and seed give the same clusters.
        weights: (N,) how much each box counts.
        distance: "iou" for 1 - IoU, or "euclidean", which favours large boxes.
        update: A centre is its boxes' "median" (the default under IoU, where it scores higher) or "mean".
        restarts: How many seedings to try.
        max_iterations: The cap on each run's iterations.
        tolerance: A run has converged when no side moves by more than this share of itself.
        size: The input that a data set is resized to: 640 by default.
        resize: The rule for that: "letterbox" by default.

    >>> kmeans([[10, 20], [12, 22], [14, 30], [80, 40]], k=2).anchors.tolist()
    [[12.0, 22.0], [80.0, 40.0]]
    """
    space = Shapes.free(k := as_count(k))
    rule = lloyd.Rule.checked(
        distance,
        update,
        as_whole(max_iterations, "max_iterations", 1, 10**6),
        as_real(tolerance, "tolerance", 0, 1),
    )
    uniforms = lloyd.draws(seeded(seed), as_whole(restarts, "restarts", 1, 4096), k)
    problem = make_problem(wh, choose_detector(None, size=size, resize=resize), {"weights": weights})
    _, coarse, fine = problem.stages(space)
    found = jax.device_get(lloyd.cluster(coarse, lloyd.ranks(coarse), uniforms, rule))
    best = jax.device_get(lloyd.iterate(fine, lloyd.ranks(fine), found.centres_wh[found.loss.argmin()], rule))
    centres = space.settle(best.centres_wh.astype(float))
    (scores,) = tally(problem.goal, problem.boxes, (space, centres))
    return Clustering(centres, scores.metrics, int(best.iterations), bool(best.converged))
