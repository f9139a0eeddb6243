import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.projection import cull_to_frustum
from tests.support.random_geometry import sample_camera

CAMERA = Camera(Intrinsics(4, 3, 1, 1, 0, 0), np.eye(4))


@pytest.mark.parametrize("seed", range(10))
def test_cull_to_frustum_maps_unprojected_pixels_to_their_indices(seed):
    camera = sample_camera(seed)
    depth = np.random.default_rng(seed).uniform(0.2, 9, (camera.intrinsics.height, camera.intrinsics.width))

    visible = cull_to_frustum(camera.unproject(depth).reshape(-1, 3), camera)

    assert_array_equal(visible.pixel_indices, np.arange(depth.size))
    assert_allclose(visible.depth, depth[visible.rows, visible.columns])


@pytest.mark.parametrize(
    "point", [(-0.6, 0, 1), (3.6, 0, 1), (0, -0.6, 1), (0, 2.6, 1), (0, 0, 0.04), (0, 0, -1), (np.nan, 0, 1)]
)
def test_cull_to_frustum_drops_outside_point(point):
    visible = cull_to_frustum(np.array([point, (3.4, 2.4, 1)]), CAMERA)

    assert visible.indices.tolist() == [1]
