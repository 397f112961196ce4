"""Checkpoints as `torch.save` lays them out, made with Python's own pickler and stand-ins for the classes."""

import io
import pickle
import sys
import zipfile
from collections import OrderedDict
from types import ModuleType, SimpleNamespace
from unittest.mock import patch

import numpy as np

PIXELS = [[[10, 14], [23, 27]], [[81, 82], [135, 169]]]
FORK = ModuleType("fork_of_yolo")
for _name in ("Model", "Detect", "IDetect", "HalfStorage", "FloatStorage", "_rebuild_tensor_v2"):
    setattr(FORK, _name, type(_name, (), {"__module__": FORK.__name__}))


def instance(name, **attributes):
    made = getattr(FORK, name)()
    vars(made).update(attributes)
    return made


class Tensor:
    """An array that lies transposed in its storage, after one other number."""

    def __init__(self, values, dtype):
        self.array = np.array(values, dtype)

    def __reduce__(self):
        turned = np.asfortranarray(self.array)
        storage = SimpleNamespace(values=np.append(turned.dtype.type(7), turned.ravel("F")))
        steps = tuple(step // turned.itemsize for step in turned.strides)
        return FORK._rebuild_tensor_v2, (storage, 1, turned.shape, steps, False, OrderedDict())


def model(pixels=PIXELS, dtype="f2", head="Detect"):
    anchors = Tensor(np.divide(pixels, [[[16]], [[32]]]), dtype)
    detect = instance(head, _buffers=OrderedDict(anchors=anchors), stride=Tensor([16, 32], dtype))
    return instance("Model", _modules=OrderedDict({"24": detect}), hyp={"anchor_t": 5.0})


def save(path, content, protocol=2):
    """Save an object, or the bytes of a pickle."""
    storages, index = [], io.BytesIO()

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, SimpleNamespace):
                storages.append(value.values)
                kind = FORK.HalfStorage if value.values.itemsize == 2 else FORK.FloatStorage
                return "storage", kind, str(len(storages) - 1), "cpu", len(value.values)
            return None

    with patch.dict(sys.modules, {FORK.__name__: FORK}):
        Pickler(index, protocol).dump(content)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("last/data.pkl", content if isinstance(content, bytes) else index.getvalue())
        for key, values in enumerate(storages):
            archive.writestr(f"last/data/{key}", values.tobytes())
    return path
