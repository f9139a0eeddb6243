import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.datasets.loader import load_scene
from core.geometry.intrinsics import Intrinsics
from core.io.cameras.loader import read_camera_file
from tests.support.scan_writers import (
    assert_scene_matches_room,
    create_frames,
    format_tum_row,
    get_frame_pose,
    write_file,
    write_frames,
)


@pytest.fixture
def trajectory_path(tmp_path):
    frames = create_frames(4, Intrinsics(640, 480, 481.2, 480, 319.5, 239.5).scale(0.25))
    write_frames(tmp_path, "rgb/{}.png", "depth/{}.png", frames, 5000)
    left_handed_poses = [np.eye(4)[[0, 2, 1, 3]] @ frame.pose @ np.diag([1, -1, 1, 1]) for frame in frames]
    rows = [format_tum_row(frame_id, left_handed_poses[frame_id]) for frame_id in (1, 2, 3)]
    return write_file(tmp_path / "livingRoom0.gt.freiburg", "".join(rows))


def test_icl_nuim_reader_converts_left_handed_poses(trajectory_path):
    assert_scene_matches_room(load_scene(trajectory_path.parent), [1, 2, 3])


def test_icl_nuim_trajectory_as_cameras_reproduces_the_frames(trajectory_path):
    cameras = read_camera_file(trajectory_path, load_scene(trajectory_path.parent)).cameras
    assert_allclose(cameras[1].world_from_camera, get_frame_pose(2), atol=1e-6)


def test_icl_nuim_cameras_in_the_converted_world_are_kept(trajectory_path):
    path = write_file(trajectory_path.with_name("cameras.txt"), format_tum_row(0, get_frame_pose(2)))
    (camera,) = read_camera_file(path, load_scene(trajectory_path.parent)).cameras
    assert_allclose(camera.world_from_camera, get_frame_pose(2), atol=1e-6)
