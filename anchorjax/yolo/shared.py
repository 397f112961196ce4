"""What this package offers of the code that all detectors share. Lazy names must come from inside it."""

from anchorjax.kernels.padding import pad
from anchorjax.kernels.suppression import Detections, nms

__all__ = ["Detections", "nms", "pad"]
