"""YOLOv2 to v7: decoding, targets, losses and detections. Boxes are corners in input pixels, x first."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
