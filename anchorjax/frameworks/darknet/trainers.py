"""The programs that train a Darknet cfg."""

from dataclasses import replace

from anchorjax.detectors.trainer import Trainer

# AlexeyAB/darknet. It crops at random and varies the input's size, which comes to about ±50%.
DARKNET = Trainer(
    name="darknet",
    resize="stretch",
    size_multiple=32,
    least_side=1 - 1e-6,
    marks=("src/yolo_layer.c", "src/region_layer.c", "src/darknet.c", "src/parser.c"),
)
PJREDDIE = replace(
    DARKNET,
    name="darknet-pjreddie",
    resize="letterbox",
    reads_config=False,
    least_side=0.5,  # A thousandth of the input.
    marks=("examples/darknet.c", "examples/detector.c"),
)
_PORT = Trainer(reads_config=False, square="long", size_multiple=32, objective="ratio")
TRAINERS = (
    DARKNET,
    PJREDDIE,
    replace(
        DARKNET,
        name="darknet-hank",
        marks=("src-lib/darknet_cfg.cpp", "src-lib/yolo_layer.cpp"),
    ),
    # eriklindernoren/PyTorch-YOLOv3.
    replace(
        _PORT,
        name="pytorch-yolov3",
        square="height",
        scales=(0.8, 1.5),
        whole_numbers=True,
        marks=(
            "pytorchyolo/models.py",
            "pytorchyolo/train.py",
            "pytorchyolo/__init__.py",
            "pytorchyolo/utils/loss.py",
        ),
    ),
    # WongKinYiu's yolor, PyTorch_YOLOv4 and ScaledYOLOv4.
    replace(
        _PORT,
        name="yolor",
        least_side=2,
        most_aspect=20,
        marks=("models/models.py",),
        keys=r"\[(implicit_add|implicit_mul|shift_channels|control_channels|route_lhalf|reorg\]\s*\[\w+)\]",
    ),
    # The archive branch of ultralytics/yolov3.
    replace(
        _PORT,
        name="yolov3-archive",
        objective="iou",
        iou_thresh=0.2,
        least_side=4,
        most_aspect=10,
        marks=("utils/utils.py:iou_t'",),
    ),
)
