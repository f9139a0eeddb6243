import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from core.geometry.conventions import (
    PoseConvention,
    convert_quaternion_to_pose,
    convert_rotation_to_quaternion,
)
from core.geometry.transforms import axis_angle_to_matrix
from tests.support.scan_writers import get_frame_pose


@given(st.tuples(*[st.integers(-5, 5)] * 3).filter(any), st.sampled_from([0, 1e-9, 1, 3, np.pi, 5]))
def test_quaternion_conversions_round_trip(axis, angle):
    rotation = axis_angle_to_matrix(axis, angle)
    pose = convert_quaternion_to_pose((0, 0, 0), convert_rotation_to_quaternion(rotation))
    assert_allclose(pose[:3, :3], rotation, atol=1e-9)


def test_convert_quaternion_to_pose_propagates_nan():
    assert np.isnan(convert_quaternion_to_pose((0, 0, 0), [np.nan] * 4)).all()


@pytest.mark.parametrize(
    ("convention", "forward", "down"),
    [
        (PoseConvention.OPENCV, (0, 0, 1), (0, 1, 0)),
        (PoseConvention.OPENGL, (0, 0, -1), (0, -1, 0)),
        (PoseConvention.ROBOT, (1, 0, 0), (0, 0, -1)),
        (PoseConvention.LEFT_HANDED, (0, 1, 0), (0, 0, -1)),
    ],
)
def test_convert_pose_maps_the_camera_axes(convention, forward, down):
    rotation = convention.convert_pose(np.eye(4))[:3, :3]
    assert_allclose(rotation.T, [np.cross(down, forward), down, forward])


@pytest.mark.parametrize("axes", ["opencv", "opengl", "robot"])
def test_convert_pose_inverts_world_to_camera_poses(axes):
    pose = get_frame_pose(1)
    actual_pose = PoseConvention(f"{axes}-w2c").convert_pose(np.linalg.inv(pose))
    assert_allclose(actual_pose, PoseConvention(axes).convert_pose(pose), atol=1e-9)
