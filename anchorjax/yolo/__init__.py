"""YOLOv2 to v7: decoding, targets, losses and detections. Boxes are corners in input pixels, x first."""

lazy from anchorjax.ops.padding import pad
lazy from anchorjax.ops.suppression import Detections, nms
lazy from anchorjax.yolo.assignment import encode
lazy from anchorjax.yolo.coding import Decoded, decode
lazy from anchorjax.yolo.darknet_loss import loss_v3
lazy from anchorjax.yolo.heads import channels_last
lazy from anchorjax.yolo.inference import detect, to_image
lazy from anchorjax.yolo.losses import Loss
lazy from anchorjax.yolo.records import DenseTargets, LevelTargets, Targets
lazy from anchorjax.yolo.yolov5_loss import loss_v5

__all__ = [
    "Decoded",
    "DenseTargets",
    "Detections",
    "LevelTargets",
    "Loss",
    "Targets",
    "channels_last",
    "decode",
    "detect",
    "encode",
    "loss_v3",
    "loss_v5",
    "nms",
    "pad",
    "to_image",
]
