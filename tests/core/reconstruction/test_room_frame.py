import numpy as np
import pytest

from core.geometry.transforms import axis_angle_to_matrix, compose_pose, normalize_vector
from core.reconstruction.room_frame import RoomFrame
from tests.support.reconstructed_room import UP, create_scene, get_reconstruction, reconstruct_scene


@pytest.mark.parametrize(
    "axis, degrees", [((1, 0, 0), 90), ((1, 0, 0), -90), ((0, 1, 0), 180), ((1, 2, 3), 130)]
)
def test_from_point_cloud_recovers_up_floor_and_walls_of_rotated_scan(axis, degrees):
    rotation, translation = axis_angle_to_matrix(axis, np.radians(degrees)), (3, -7, 2)
    lod = reconstruct_scene(create_scene(compose_pose(rotation, translation)))

    room_frame = RoomFrame.from_point_cloud(lod.sparse, lod.up)

    assert lod.up @ rotation @ UP > np.cos(np.radians(1))
    assert room_frame.get_height(rotation @ (1, 1, 1.2) + translation) == pytest.approx(1.2, abs=0.04)
    assert np.abs(room_frame.axes @ rotation).max(axis=1) == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("angles", [(0, 0, 0), (120, -30, 10), (-170, 80, -100), (45, -90, 0), (-30, 90, 0)])
def test_pose_to_euler_inverts_euler_to_rotation(angles):
    room_frame = RoomFrame.from_point_cloud(get_reconstruction()[0].sparse, normalize_vector((0.2, -0.5, 1)))

    pose = compose_pose(room_frame.euler_to_rotation(*angles), (0, 0, 0))

    assert room_frame.pose_to_euler(pose) == pytest.approx(angles, abs=1e-4)


@pytest.mark.parametrize("yaw, pitch, expected_forward", [(90, 0, (1, 0, 0)), (0, 90, (0, 0, 1))])
def test_euler_to_rotation_yaws_clockwise_and_pitches_up(yaw, pitch, expected_forward):
    _, room_frame = get_reconstruction()

    assert room_frame.euler_to_rotation(yaw, pitch)[:, 2] == pytest.approx(expected_forward)
