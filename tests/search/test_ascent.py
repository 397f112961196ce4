import numpy as np
import optax

from anchorjax.search.ascent import ADAM, Schedule


def test_the_planned_rates_make_the_steps_those_of_adam():
    slopes = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
    plan = Schedule(30, temperatures=(1, 1), rates=(0.2, 0.002)).plan(rated=True)
    adam = optax.adam(optax.exponential_decay(0.2, 29, 0.01), b1=0.7, b2=0.95)
    ours, theirs = ADAM.init(slopes[0]), adam.init(slopes[0])
    for slope, (_, rate) in zip(slopes, plan, strict=True):
        (step, ours), (expected, theirs) = ADAM.update(slope, ours), adam.update(slope, theirs)
        np.testing.assert_allclose(rate * step, expected, rtol=1e-4)
