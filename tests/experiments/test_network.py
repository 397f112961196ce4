import jax
import numpy as np
import pytest

from experiments.training.network import Moments, Unit, YoloV3


@pytest.fixture(scope="module")
def full_size():
    return YoloV3(20)


def test_full_size_has_the_published_outputs_and_parameters(full_size):
    heads, moments = jax.eval_shape(YoloV3.__call__, full_size, np.zeros((1, 416, 416, 3), np.float32))
    assert [head.shape for head in heads] == [(1, 52, 52, 75), (1, 26, 26, 75), (1, 13, 13, 75)]
    assert round(sum(leaf.size for leaf in jax.tree.leaves(full_size)) / 1e6, 1) == 61.6
    assert len(moments) == 72  # Darknet's cfg has 75 convolutions, and the three heads have no normalisation.


def test_the_backbone_is_darknet_53_without_its_classifier(full_size):
    kernels = [leaf for leaf in jax.tree.leaves((full_size.stem, full_size.stages)) if leaf.ndim == 4]
    assert len(kernels) == 52


@pytest.mark.parametrize(("width", "depth"), [(0.01, 0), (0.125, 0.15), (0.3, 0.6)])
def test_a_scaled_network_keeps_its_strides(width, depth):
    network = YoloV3(2, width=width, depth=depth)
    heads, _ = jax.eval_shape(YoloV3.__call__, network, np.zeros((2, 64, 96, 3), np.float32))
    assert [head.shape for head in heads] == [(2, 8, 12, 21), (2, 4, 6, 21), (2, 2, 3, 21)]


@pytest.mark.parametrize("given", [None, [np.float32([[1, 2, 3], [4, 5, 6]])]])
def test_a_unit_normalises_by_the_batch_or_by_the_moments_given(given):
    rng = np.random.default_rng(0)
    unit, x = Unit(rng, 2, 3, side=1), rng.normal(1, 2, (4, 5, 5, 2)).astype(np.float32)
    y = x.astype(float) @ unit.kernel[0, 0]
    mean, variance = given[0] if given else (y.mean((0, 1, 2)), y.var((0, 1, 2)))
    y = (y - mean) / np.sqrt(variance + 1e-5)
    with jax.default_matmul_precision("highest"):
        np.testing.assert_allclose(unit(x, Moments(given)), np.where(y > 0, y, y / 10), atol=1e-4)
