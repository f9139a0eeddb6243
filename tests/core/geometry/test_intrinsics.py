import pytest
from numpy.testing import assert_allclose

from core.geometry.intrinsics import Intrinsics
from tests.support.random_geometry import sample_camera


@pytest.mark.parametrize("seed", range(20))
def test_resize_preserves_field_of_view(seed):
    intrinsics = sample_camera(seed).intrinsics

    rays = intrinsics.resize(3 * intrinsics.width, 2 * intrinsics.height).compute_rays()

    block_means = rays.reshape(intrinsics.height, 2, intrinsics.width, 3, 3).mean((1, 3))
    assert_allclose(block_means, intrinsics.compute_rays(), atol=1e-5)


@pytest.mark.parametrize("size, expected_size", [((1280, 960), (320, 240)), ((100, 50), (100, 50))])
def test_limit_pixel_count_only_downscales(size, expected_size):
    intrinsics = Intrinsics.from_focal_length(*size, 500).limit_pixel_count(320 * 240)

    assert (intrinsics.width, intrinsics.height) == expected_size
