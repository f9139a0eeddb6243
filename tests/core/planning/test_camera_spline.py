from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.geometry.intrinsics import Intrinsics
from core.geometry.pose_sampling import embed_pose
from core.geometry.transforms import is_rigid_transform
from core.planning.camera_spline import CameraSpline, create_orbit_keyframes
from tests.support.reconstructed_room import INTRINSICS, create_camera, get_reconstruction

KEYFRAMES = [
    create_camera((0, 0, 1), (0, 5, 1)),
    create_camera((0.5, 0.2, 1), (5, 5, 0)),
    create_camera((4, 1, 1.5), (9, 0, 1)),
]


def test_camera_spline_interpolates_keyframes():
    spline = CameraSpline(KEYFRAMES, closed=False)

    actual = [spline.evaluate(fraction).world_from_camera for fraction in spline.keyframe_fractions]

    assert_allclose(actual, [camera.world_from_camera for camera in KEYFRAMES], atol=1e-9)


def test_camera_spline_moves_at_constant_speed():
    cameras = CameraSpline(KEYFRAMES, closed=False).sample_cameras(300)
    poses = np.array([camera.world_from_camera for camera in cameras])

    step_lengths = np.linalg.norm(np.diff(embed_pose(poses), axis=0), axis=1)

    assert all(map(is_rigid_transform, poses))
    assert step_lengths.max() < 1.3 * step_lengths.min()


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("keyframe_count", [1, 3])
def test_camera_spline_handles_identical_keyframes(closed, keyframe_count):
    camera = CameraSpline(KEYFRAMES[:1] * keyframe_count, closed).evaluate(0.4)

    assert_allclose(camera.world_from_camera, KEYFRAMES[0].world_from_camera, atol=1e-9)


def test_camera_spline_keeps_square_pixels_across_aspect_ratios():
    wide_keyframe = KEYFRAMES[1].with_intrinsics(Intrinsics(400, 100, 90, 90, 199.5, 49.5))

    intrinsics = CameraSpline([KEYFRAMES[0], wide_keyframe], closed=False).evaluate(1).intrinsics

    assert astuple(intrinsics) == pytest.approx((160, 120, 108, 108, 79.5, 59.5))


def test_create_orbit_keyframes_gives_closed_circle_facing_target():
    target = np.array([2.5, 2, 0.6])
    keyframes = create_orbit_keyframes(INTRINSICS, get_reconstruction()[1], target, 1.2, 1.4)

    cameras = CameraSpline(keyframes, closed=True).sample_cameras(60)

    positions = np.array([camera.position for camera in cameras])
    step_lengths = np.linalg.norm(positions - np.roll(positions, 1, axis=0), axis=1)
    assert_allclose(
        [camera.project(target)[0] for camera in cameras], [(INTRINSICS.cx, INTRINSICS.cy)] * 60, atol=2
    )
    assert_allclose(step_lengths, 2 * np.pi * 1.2 / 60, rtol=0.05)
