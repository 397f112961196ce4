"""SSD: priors, matching, offsets and the multibox loss. Boxes are normalised, x first."""

lazy from anchorjax.ops.padding import pad
lazy from anchorjax.ops.suppression import Detections, nms
lazy from anchorjax.ssd.coding import decode, encode
lazy from anchorjax.ssd.default_boxes import cell_shapes, priors
lazy from anchorjax.ssd.matching import Targets, match, targets
lazy from anchorjax.ssd.multibox import Loss, loss
lazy from anchorjax.ssd.normalization import l2_normalize
lazy from anchorjax.ssd.parameters import PRESETS, Parameters, preset, sizes_from_bounds
lazy from anchorjax.ssd.scaling import estimate_prior_scaling

__all__ = [
    "PRESETS",
    "Detections",
    "Loss",
    "Parameters",
    "Targets",
    "cell_shapes",
    "decode",
    "encode",
    "estimate_prior_scaling",
    "l2_normalize",
    "loss",
    "match",
    "nms",
    "pad",
    "preset",
    "priors",
    "sizes_from_bounds",
    "targets",
]
