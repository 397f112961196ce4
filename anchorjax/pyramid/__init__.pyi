from .generator import anchors as anchors
from .generator import cell_shapes as cell_shapes
from .generator import place as place
from .parameters import Parameters as Parameters
from .parameters import preset as preset
