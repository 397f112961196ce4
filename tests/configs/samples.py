"""A small config of each framework that has sizes and ratios, or that inherits."""

from tests.configs.models import saved

TF_SSD = """# A pipeline
model {
  ssd {
    image_resizer { fixed_shape_resizer { height: 200 width: 400 } }
    feature_extractor { type: 'ssd_mobilenet_v2' }
    matcher { argmax_matcher { matched_threshold: 0.6 } }
    anchor_generator {
      ssd_anchor_generator {
        num_layers: 3
        min_scale: 0.2  # small things
        max_scale: 0.8
        aspect_ratios: 1.0
        aspect_ratios: 4.0
      }
    }
  }
}
train_config: { batch_size: 8 fine_tune_checkpoint: "a#b/model.ckpt" }
"""
TF_MULTISCALE = """model { ssd {
  image_resizer { keep_aspect_ratio_resizer { min_dimension: 512 max_dimension: 512 } }
  anchor_generator { multiscale_anchor_generator {
    min_level: 3 max_level: 4 anchor_scale: 3.0
    aspect_ratios: [1.0, 4.0]  # wide
  } }
} }
"""
TF_GRID = """model { faster_rcnn {
  image_resizer { keep_aspect_ratio_resizer {} }
  first_stage_anchor_generator { grid_anchor_generator {
    scales: [0.25, 1.0] aspect_ratios: [4.0] height_stride: 8 width_stride: 8
  } }
} }
"""
D2_BASE = """MODEL:
  META_ARCHITECTURE: "RetinaNet"
  ANCHOR_GENERATOR:
    SIZES: !!python/object/apply:eval ["[[x, x * 2**(2/2)] for x in [32, 64]]"]
  RETINANET:
    IN_FEATURES: ["p3", "p4"]
    IOU_THRESHOLDS: [0.3, 0.4]
INPUT:
  MIN_SIZE_TRAIN: (480, 600)
"""
D2 = '_BASE_: "bases/d2.yaml"\nMODEL:\n  WEIGHTS: "a.pkl"  # pretrained\nINPUT:\n  MAX_SIZE_TRAIN: 1000\n'
MM_BASE = """model = dict(
    type='RetinaNet',
    bbox_head=dict(
        anchor_generator=dict(
            type='AnchorGenerator', octave_base_scale=4, scales_per_octave=2, ratios=[1.0], strides=[8, 16])),
    train_cfg=dict(assigner=dict(type='MaxIoUAssigner', pos_iou_thr=0.6)))
train_pipeline = [dict(type='Resize', scale=(1000, 600), keep_ratio=True)]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
"""
MM = "_base_ = ['bases/mm.py']\n# Größe\nmodel = dict(\n    bbox_head=dict(num_classes=2))  # mine\n"
MM_SSD = """size = 300
model = {'bbox_head': {'anchor_generator': {
    'type': 'SSDAnchorGenerator', 'scale_major': False, 'input_size': size,
    'basesize_ratio_range': (0.2, 0.9), 'strides': [8, 32, 100, 300], 'ratios': [[2]] * 4}}}
data = dict(train=dict(pipeline=[dict(type='Resize', img_scale=(size, size), keep_ratio=False)]))
"""
MMYOLO = """anchors = [
    [(10, 14), (23, 27)],  # P4/16
    [(81, 82), (135, 169)],  # P5/32
]
model = dict(bbox_head=dict(
    head_module=dict(num_base_priors=2),
    prior_generator=dict(type='mmdet.YOLOAnchorGenerator', base_sizes=anchors, strides=[16, 32]),
    prior_match_thr=5.0))
train_dataloader = dict(dataset=dict(pipeline=[dict(type='Mosaic', img_scale=(640, 384))]))
"""
PADDLE_BASE = """architecture: YOLOv3
YOLOv3: {backbone: DarkNet, yolo_head: YOLOv3Head}
YOLOv3Head:
  anchors: &anchors [[10, 14], [23, 27], [81, 82], [135, 169]]
  anchor_masks: [[2, 3], [0, 1]]
YOLOv3Loss:
  downsample: [32, 16]
TrainReader:
  batch_transforms:
    - BatchRandomResize: {target_size: [320, 416, 608], keep_ratio: False}
    - Gt2YoloTarget: {anchors: *anchors, anchor_masks: [[2, 3], [0, 1]], iou_thresh: 0.5}
  batch_size: 8
EvalReader:
  sample_transforms:
    - Resize: {target_size: [416, 416], keep_ratio: False}
"""
PADDLE = "_BASE_: [\n  'bases/paddle.yml',\n]\nTrainReader:\n  batch_size: 2  # small\n"
PADDLE_RPN = """architecture: FasterRCNN
FasterRCNN: {rpn_head: RPNHead}
RPNHead:
  anchor_generator:
    anchor_sizes:
    - 32
    - 128
    aspect_ratios: [0.25]
TrainReader:
  sample_transforms:
  - RandomResize: {target_size: [[500, 900], [600, 900]]}
"""
PADDLE_SSD = """architecture: SSD
SSD: {backbone: MobileNet, ssd_head: SSDHead}
SSDHead:
  anchor_generator: {steps: [0, 0], aspect_ratios: [[4.], [4.]], min_sizes: [40, 90], max_sizes: [[], 160]}
TrainReader:
  sample_transforms:
  - Resize: {target_size: [200, 300], keep_ratio: False}
"""
INI = "[anchor_parameters]\n# mine\nsizes   = 16 32\nstrides = 4 8\nratios  = 0.25\nscales  = 1 1.5\n\n"
INI += "[pyramid_levels]\nP = 2 3\n"

FILES = {
    "ssd.config": TF_SSD,
    "multiscale.config": TF_MULTISCALE,
    "grid.config": TF_GRID,
    "bases/d2.yaml": D2_BASE,
    "d2.yaml": D2,
    "bases/mm.py": MM_BASE,
    "mm.py": MM,
    "mm_ssd.py": MM_SSD,
    "mmyolo.py": MMYOLO,
    "bases/paddle.yml": PADDLE_BASE,
    "paddle.yml": PADDLE,
    "rpn.yml": PADDLE_RPN,
    "ssd.yml": PADDLE_SSD,
    "config.ini": INI,
}


def write_samples(folder):
    (folder / "bases").mkdir()
    for name, text in FILES.items():
        saved(folder, name, text)
    return folder
