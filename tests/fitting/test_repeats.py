"""Results are the same to the last bit in another process. That can fail above all on a GPU."""

import subprocess
import sys

PROGRAM = """
import hashlib, jax, numpy as np, anchorjax as aj

def show(name, *results):
    data = b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(results))
    print(name, hashlib.sha256(data).hexdigest())

rng = np.random.default_rng(0)
wh = np.exp(rng.normal(3.7, 0.7, (30_000, 2)))
for model in ("yolov5", "faster-rcnn"):
    result = aj.fit(wh, model=model)
    show(model, result.anchors, result.metrics, result.history)

centres, sides = rng.uniform(8, 56, (2, 200, 2)), rng.uniform(6, 20, (2, 200, 2))
boxes, labels = np.concatenate([centres - sides / 2, centres + sides / 2], -1), rng.integers(3, size=(2, 200))
head = rng.standard_normal((2, 4, 4, 2, 8), np.float32)
for style in ("v3", "v5"):
    targets = aj.yolo.encode(boxes, labels, [[8, 8], [16, 16]], [16], 64, style)
    loss = getattr(aj.yolo, f"loss_{style}")
    show(style, jax.jit(jax.value_and_grad(lambda head: loss(head, targets).total))(head))
"""


def test_fits_and_gradients_on_crowded_cells():
    runs = [
        subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE, text=True) for _ in "ab"
    ]
    first, second = (run.communicate()[0].splitlines() for run in runs)
    assert len(first) == 4
    assert first == second
