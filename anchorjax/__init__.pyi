from .errors import InputError as InputError
from .geometry import convert_boxes as convert_boxes
from .geometry import pairwise_iou as pairwise_iou
from .geometry import shape_iou as shape_iou
from .geometry import side_ratio as side_ratio
