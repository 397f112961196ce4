"""The anchor generators of SSD, RetinaNet and Faster R-CNN, as each framework's config states them."""

from anchorjax.configs.generators import (
    detectron2,
    keras_retinanet,
    mmdetection,
    ssd_tensorflow,
    tensorflow,
    torchvision,
)

FORMATS = {
    module.FORMAT.name: module.FORMAT
    for module in (torchvision, detectron2, mmdetection, tensorflow, ssd_tensorflow, keras_retinanet)
}
