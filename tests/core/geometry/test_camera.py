import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.random_geometry import sample_camera


@pytest.mark.parametrize("seed", range(20))
def test_project_inverts_unproject(seed):
    camera = sample_camera(seed)
    depth = np.random.default_rng(seed).uniform(0.2, 9, (camera.intrinsics.height, camera.intrinsics.width))

    pixels, projected_depth = camera.project(camera.unproject(depth))

    assert_allclose(projected_depth, depth)
    assert_allclose(pixels, np.indices(depth.shape)[::-1].transpose(1, 2, 0), atol=1e-3)
