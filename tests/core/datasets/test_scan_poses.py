import numpy as np

from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.loader import load_scene
from core.geometry.conventions import PoseConvention
from tests.support.scan_writers import (
    LOST_POSE,
    assert_scene_matches_room,
    convert_pose_to_opengl,
    create_frames,
    get_frame_pose,
    write_file,
)


def test_read_poses_applies_the_convention_and_scale(scan_directory):
    for frame_id, frame in enumerate(create_frames()):
        stored_pose = np.linalg.inv(convert_pose_to_opengl(frame.pose))
        stored_pose[:3, 3] *= 1000
        write_file(scan_directory / f"pose/{frame_id}.txt", stored_pose)
    overrides = CalibrationOverrides(pose_convention=PoseConvention.OPENGL_W2C, pose_scale=1000)
    assert_scene_matches_room(load_scene(scan_directory, overrides))


def test_read_poses_applies_the_offset(scan_directory):
    for frame_id in range(4):
        write_file(scan_directory / f"pose/{frame_id}.txt", get_frame_pose(frame_id - 1))
    assert_scene_matches_room(load_scene(scan_directory, CalibrationOverrides(pose_offset=1)), [0, 1, 2])


def test_read_poses_recovers_only_lost_poses(scan_directory):
    write_file(scan_directory / "pose/2.txt", LOST_POSE)
    assert_scene_matches_room(
        load_scene(scan_directory, recovered_poses={1: np.eye(4), 2: get_frame_pose(2)})
    )
