import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import axis_angle_to_matrix, is_rigid_transform, look_at


@pytest.mark.parametrize("target", [(3, 1, 0.5), (1, 2, 9), (1, 2, -4)])
def test_look_at_centers_target_with_zero_roll(target):
    camera = Camera(Intrinsics(9, 9, 5, 5, 4, 4), look_at((1, 2, 3), target))

    pixel, depth = camera.project(np.array(target, float))

    assert is_rigid_transform(camera.world_from_camera)
    assert_allclose(pixel, 4)
    assert depth > 0
    assert camera.world_from_camera[2, 0] == pytest.approx(0)


@pytest.mark.parametrize("seed", range(10))
def test_axis_angle_to_matrix_matches_scipy(seed):
    rotation_vector = np.random.default_rng(seed).normal(size=3)

    actual = axis_angle_to_matrix(rotation_vector, np.linalg.norm(rotation_vector))

    assert_allclose(actual, Rotation.from_rotvec(rotation_vector).as_matrix(), atol=1e-12)


@pytest.mark.parametrize("diagonal", [(1, 1, -1, 1), (1.1, 1, 1, 1), (1, 1, 1, 0), (-np.inf,) * 4])
def test_is_rigid_transform_rejects_reflection_scale_and_nonfinite_values(diagonal):
    assert not is_rigid_transform(np.diag(diagonal))
