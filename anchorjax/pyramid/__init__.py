"""The anchors of RetinaNet and Faster R-CNN, as torchvision, Detectron2 and MMDetection lay them out."""

lazy from anchorjax.pyramid.generator import anchors, cell_shapes, place
lazy from anchorjax.pyramid.parameters import Parameters, preset

__all__ = ["Parameters", "anchors", "cell_shapes", "place", "preset"]
