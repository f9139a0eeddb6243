import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.errors import InputError
from core.io.cameras.camera_model import read_calibration_file, read_camera_model
from tests.support.scan_writers import (
    INTRINSICS,
    write_file,
)

MATRIX = INTRINSICS.matrix.ravel().tolist()
ROS_YAML = f"""image_width: 96
image_height: 64
camera_matrix:
  rows: 3
  cols: 3
  data: {MATRIX}
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.1, 0.2, 0.01, 0.02, 0.3]
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ros.yaml", ROS_YAML),
        ("camera_info.yaml", f"height: 64\nwidth: 96\nD: []\nK: {MATRIX}\n---\n"),
        (
            "orb.yaml",
            "%YAML:1.0\nCamera1.fx: 80\nCamera1.fy: 84\nCamera1.cx: 45\nCamera1.cy: 33.5\n"
            "Camera2.fx: 5\nCamera.width: 96\nCamera.height:64\n",
        ),
        ("kalibr.yaml", "cam0:\n  intrinsics: [80, 84, 45, 33.5]\n  resolution: [96, 64]\n"),
        (
            "open3d.json",
            json.dumps({"width": 96, "height": 64, "intrinsic_matrix": INTRINSICS.matrix.T.ravel().tolist()}),
        ),
        ("sensors.json", json.dumps({"depth": vars(INTRINSICS.scale(2)), "color": vars(INTRINSICS)})),
        ("camera.pincam", "96 64 80 84 45 33.5"),
        ("camera.txt", "width = 96\nheight = 64\nfx = 80\nfy = 84\ncx = 45\ncy = 33.5"),
    ],
    ids=lambda value: value[:12],
)
def test_read_camera_model_reads_common_formats(tmp_path, name, content):
    assert read_camera_model(write_file(tmp_path / name, content)).intrinsics == INTRINSICS


def test_read_camera_model_matches_opencv(tmp_path):
    import cv2

    coefficients = np.array([[0.1, -0.2, 0.01, 0.02, 0.3, 0.05, 0.06, 0.07]])
    storage = cv2.FileStorage(str(tmp_path / "camera.yml"), cv2.FILE_STORAGE_WRITE)
    fields = {
        "image_width": 96,
        "image_height": 64,
        "camera_matrix": INTRINSICS.matrix,
        "distortion_coefficients": coefficients,
    }
    for key, value in fields.items():
        storage.write(key, value)
    storage.release()
    model = read_camera_model(tmp_path / "camera.yml")
    expected_point = cv2.projectPoints(
        np.array([[0.4, -0.3, 1]]), np.zeros(3), np.zeros(3), np.eye(3), coefficients
    )[0]
    assert model.intrinsics == INTRINSICS
    assert_allclose(model.distortion.distort_points(0.4, -0.3), expected_point.ravel())


@pytest.mark.parametrize("value", [4000, 0.00025])
def test_read_calibration_file_normalizes_the_depth_scale(tmp_path, value):
    path = write_file(tmp_path / "camera.yaml", f"{ROS_YAML}depth_scale: {value}")
    assert read_calibration_file(path).depth_scale == pytest.approx(4000)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROS_YAML.replace("plumb_bob", "equidistant"), "not a perspective model"),
        (ROS_YAML.replace("image_width", "size"), "no image size"),
        (ROS_YAML.replace("80.0", "0.0"), "focal lengths"),
        ("voxel_size: 0.05", "contains no camera_matrix"),
        ("camera_matrix: [1, 2", "not valid YAML"),
        ("a: &a [1]\nK: [*a, *a]", "aliases"),
    ],
    ids=lambda value: value[:12],
)
def test_read_camera_model_names_the_cause_of_an_error(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"camera\.yaml: .*{message}"):
        read_camera_model(write_file(tmp_path / "camera.yaml", content))
