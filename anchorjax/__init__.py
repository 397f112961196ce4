"""Find the best anchor boxes for an object detector.

Sizes are input pixels and pairs are (width, height), always. Names load on first use, so reading labels
never imports JAX.
"""

lazy from anchorjax import configs, functional, pyramid, ssd, yolo
lazy from anchorjax.base.errors import InputError
lazy from anchorjax.base.grid import Grid
lazy from anchorjax.base.resize import Resize
lazy from anchorjax.detectors.base import Detector
lazy from anchorjax.detectors.trainer import Trainer
lazy from anchorjax.detectors.yolo import Yolo
lazy from anchorjax.fitting.breakdowns import Breakdown, breakdown
lazy from anchorjax.fitting.ceilings import ceiling
lazy from anchorjax.fitting.fit import fit, kmeans, refine
lazy from anchorjax.fitting.making import Options
lazy from anchorjax.fitting.results import (
    Assessment,
    Check,
    Clustering,
    Fit,
    Group,
    Level,
    Refinement,
    Sweep,
    Trial,
)
lazy from anchorjax.fitting.scoring import check, evaluate
lazy from anchorjax.fitting.sweeps import sweep
lazy from anchorjax.fitting.verdicts import Verdict, verdict
lazy from anchorjax.frameworks.registry import PRESETS
lazy from anchorjax.hook import check_anchors
lazy from anchorjax.labels import Dataset, load
lazy from anchorjax.ops.geometry import convert_boxes, pairwise_iou, placed_iou, shape_iou, side_ratio
lazy from anchorjax.report import plots
lazy from anchorjax.search.metrics import Metrics
lazy from anchorjax.search.objective import soft_objective
lazy from anchorjax.search.summary import Summary, summarize

__version__ = "0.2.0"
__all__ = [
    "PRESETS",
    "Assessment",
    "Breakdown",
    "Check",
    "Clustering",
    "Dataset",
    "Detector",
    "Fit",
    "Grid",
    "Group",
    "InputError",
    "Level",
    "Metrics",
    "Options",
    "Refinement",
    "Resize",
    "Summary",
    "Sweep",
    "Trainer",
    "Trial",
    "Verdict",
    "Yolo",
    "breakdown",
    "ceiling",
    "check",
    "check_anchors",
    "configs",
    "convert_boxes",
    "evaluate",
    "fit",
    "functional",
    "kmeans",
    "load",
    "pairwise_iou",
    "placed_iou",
    "plots",
    "pyramid",
    "refine",
    "shape_iou",
    "side_ratio",
    "soft_objective",
    "ssd",
    "summarize",
    "sweep",
    "verdict",
    "yolo",
]
