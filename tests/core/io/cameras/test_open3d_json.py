import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.datasets.loader import load_scene
from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.transforms import compose_pose
from core.io.cameras.loader import read_camera_file
from core.io.cameras.open3d_json import write_cameras
from tests.support.scan_writers import (
    INTRINSICS,
    get_frame_pose,
    write_file,
)

POSES = [get_frame_pose(frame_id) for frame_id in range(4)]


def test_open3d_json_round_trips_through_open3d(tmp_path, scan_directory):
    import open3d as o3d

    write_cameras(tmp_path / "written.json", [Camera(INTRINSICS, pose) for pose in POSES])
    trajectory = o3d.io.read_pinhole_camera_trajectory(str(tmp_path / "written.json"))
    assert_allclose(trajectory.parameters[1].extrinsic, np.linalg.inv(POSES[1]), atol=1e-9)
    assert_allclose(trajectory.parameters[1].intrinsic.intrinsic_matrix, INTRINSICS.matrix)
    for name in ("open3d.json", "open3d.log"):
        o3d.io.write_pinhole_camera_trajectory(str(tmp_path / name), trajectory)
        cameras = read_camera_file(tmp_path / name, load_scene(scan_directory)).cameras
        assert_allclose([camera.world_from_camera for camera in cameras], POSES, atol=1e-5)
    o3d.io.write_pinhole_camera_parameters(str(tmp_path / "single.json"), trajectory.parameters[2])
    assert_allclose(
        read_camera_file(tmp_path / "single.json").cameras[0].world_from_camera, POSES[2], atol=1e-9
    )


def test_parse_camera_limits_the_position_and_not_its_inverse(tmp_path):
    pose = compose_pose(POSES[0][:3, :3], [90_000] * 3)
    write_cameras(tmp_path / "cameras.json", [Camera(INTRINSICS, pose)])
    assert_allclose(read_camera_file(tmp_path / "cameras.json").cameras[0].world_from_camera, pose, atol=1e-6)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"extrinsic": np.linalg.inv(POSES[0]).ravel().tolist()}, "transposed"),
        ({"extrinsic": [np.nan] * 16}, "not finite"),
        ({"extrinsic": [1, 2]}, "16 numbers"),
        ({"width": 10**6}, "outside 1 to"),
        ({"width": 96.5}, "whole pixels"),
        ({"intrinsic_matrix": INTRINSICS.matrix.ravel().tolist()}, "row-major"),
        ({"intrinsic_matrix": [-80, 0, 0, 0, 80, 0, 45, 33, 1]}, "focal lengths"),
        ({"intrinsic": {}}, "'intrinsic_matrix' is missing"),
    ],
)
def test_parse_camera_names_an_invalid_camera(cameras_file, fields, message):
    document = json.loads(cameras_file.read_text())
    document["parameters"][1]["intrinsic"] |= fields
    document["parameters"][1] |= fields
    with pytest.raises(InputError, match=rf"cameras\.json: camera 1: .*{message}"):
        read_camera_file(write_file(cameras_file, json.dumps(document)))


def test_write_cameras_keeps_the_existing_file_on_failure(cameras_file):
    original_content = cameras_file.read_bytes()
    with pytest.raises(ValueError, match="JSON"):
        write_cameras(cameras_file, [Camera(INTRINSICS, np.full((4, 4), np.nan))])
    assert [path.read_bytes() for path in cameras_file.parent.iterdir()] == [original_content]
