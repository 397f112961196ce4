"""The anchors of RetinaNet and Faster R-CNN, as torchvision, Detectron2 and MMDetection lay them out."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
