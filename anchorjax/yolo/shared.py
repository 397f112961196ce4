"""What this package offers of the code that all detectors share. Lazy names must come from inside it."""

from anchorjax.batches import pad
from anchorjax.suppression import Detections, nms

__all__ = ["Detections", "nms", "pad"]
