import numpy as np
from numpy.testing import assert_allclose

from core.surfaces.push_pull import interpolate_push_pull


def test_interpolate_push_pull_keeps_samples_and_stays_within_their_range():
    rng = np.random.default_rng(0)
    mask = rng.random((13, 22)) < 0.1
    values = (rng.uniform(2, 3, (13, 22, 2)) * mask[..., None]).astype(np.float32)

    filled = interpolate_push_pull(values, mask.astype(np.float32))

    assert_allclose(filled[mask], values[mask], rtol=1e-6)
    assert_allclose(filled, 2.5, atol=0.5)
