import json

import numpy as np
import pytest

from core.datasets.calibration_search import find_calibration
from core.errors import InputError
from core.geometry.camera import Camera
from core.io.cameras.open3d_json import serialize_camera
from tests.support.scan_writers import (
    INTRINSICS,
    PINHOLE_PARAMETERS,
    get_frame_pose,
    join_values,
    write_file,
)


@pytest.mark.parametrize(
    "name",
    [
        "scan/K.txt",
        "scan/intrinsics.K.txt",
        "scan/cam_K.txt",
        "scan/calibration.txt",
        "scan/calib/camera_matrix.csv",
        "camera-intrinsics.txt",
        "K.txt",
    ],
)
def test_find_calibration_recognizes_conventional_file_names(tmp_path, name):
    write_file(tmp_path / name, "\n".join(map(join_values, INTRINSICS.matrix)))
    assert find_calibration(tmp_path / "scan").calibration.color == PINHOLE_PARAMETERS


def test_find_calibration_prefers_the_scan_directory_to_its_parent(tmp_path):
    write_file(tmp_path / "intrinsic.txt", INTRINSICS.scale(2).matrix)
    write_file(tmp_path / "scan/K.txt", INTRINSICS.matrix)
    assert find_calibration(tmp_path / "scan").source == "K.txt"


def test_find_calibration_reads_orb_slam_settings_under_any_name(tmp_path):
    write_file(tmp_path / "a_config.yaml", "voxel_size: 0.05")
    settings = "Camera.fx: 80\nCamera.fy: 84\nCamera.cx: 45\nCamera.cy: 33.5\nDepthMapFactor: 5000.0\n"
    write_file(tmp_path / "TUM1.yaml", settings)
    scan_calibration = find_calibration(tmp_path)
    assert scan_calibration.calibration.color == PINHOLE_PARAMETERS
    assert scan_calibration.depth_scale == 5000


def test_find_calibration_ignores_pose_files(tmp_path):
    write_file(tmp_path / "scan/camera.txt", get_frame_pose(0))
    assert find_calibration(tmp_path / "scan").calibration.color is None


def test_find_calibration_ignores_virtual_camera_files(tmp_path):
    write_file(tmp_path / "camera.json", json.dumps(serialize_camera(Camera(INTRINSICS, np.eye(4)))))
    assert find_calibration(tmp_path / "scan").calibration.color is None


def test_find_calibration_reports_a_corrupt_intrinsics_file(tmp_path):
    write_file(tmp_path / "intrinsic.txt", "1 2 3")
    with pytest.raises(InputError, match=r"intrinsic\.txt: intrinsics are"):
        find_calibration(tmp_path)


def test_find_calibration_falls_back_to_the_scannet_summary(tmp_path):
    lines = [
        f"{key}_color = {value}"
        for key, value in zip(("fx", "fy", "mx", "my"), PINHOLE_PARAMETERS, strict=True)
    ]
    write_file(
        tmp_path / "scene0001_00.txt", "\r\n".join([*lines, "fx_depth = 5", "sceneType = Living room"])
    )
    assert find_calibration(tmp_path).calibration.color == PINHOLE_PARAMETERS
