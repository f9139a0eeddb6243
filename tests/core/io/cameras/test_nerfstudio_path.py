import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.errors import InputError
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from core.io.cameras.loader import read_camera_file
from core.io.cameras.nerfstudio_path import UnknownPathWorldError
from core.structures.scene import Scene
from tests.support.scan_writers import (
    convert_pose_to_opengl,
    get_frame_pose,
    write_file,
)

POSE = get_frame_pose(1)
NORMALIZED_FROM_SAVED = compose_pose(axis_angle_to_matrix((1, 2, 3), 0.7), (0.5, -1, 2))
ROTATED_TRANSFORM = compose_pose(axis_angle_to_matrix((1, 0, 0), np.pi / 2), (0, 0, 0))
LEGACY_TRANSFORM = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])


def write_camera_path(path, entry, key="camera_path"):
    return write_file(path, json.dumps({"render_width": 80, "render_height": 60, key: [{"fov": 90} | entry]}))


def write_trained_model(directory, applied_transform, applied_scale=1):
    """Write the files as nerfstudio's dataparser and viewer compute them, and return the path file."""
    normalized_pose = NORMALIZED_FROM_SAVED @ convert_pose_to_opengl(POSE)
    normalized_pose[:3, 3] *= 0.25
    dataparser = {
        "transform": (NORMALIZED_FROM_SAVED @ applied_transform)[:3].tolist(),
        "scale": 0.25 * applied_scale,
    }
    write_file(directory / "outputs/dataparser_transforms.json", json.dumps(dataparser))
    return write_camera_path(
        directory / "camera_paths/path.json", {"camera_to_world": normalized_pose.ravel().tolist()}
    )


@pytest.mark.parametrize(
    ("key", "entry"),
    [
        ("camera_path", {"camera_to_world": convert_pose_to_opengl(POSE).ravel().tolist()}),
        ("keyframes", {"matrix": convert_pose_to_opengl(POSE).ravel().tolist()}),
        ("keyframes", {"matrix": str(convert_pose_to_opengl(POSE).T.ravel().tolist())}),
    ],
)
def test_parse_path_camera_reads_frames_and_keyframes(tmp_path, key, entry):
    (camera,) = read_camera_file(
        write_camera_path(tmp_path / "path.json", entry, key), path_world="scan"
    ).cameras
    assert_allclose(camera.world_from_camera, POSE)
    assert vars(camera.intrinsics) == pytest.approx(vars(Intrinsics(80, 60, 30, 30, 39.5, 29.5)))


def test_parse_path_camera_rejects_a_field_of_view_in_radians(tmp_path):
    path = write_camera_path(
        tmp_path / "path.json", {"camera_to_world": np.eye(4).ravel().tolist(), "fov": 1.2}
    )
    with pytest.raises(InputError, match="in degrees"):
        read_camera_file(path, path_world="scan")


def test_camera_path_requires_a_known_world(tmp_path):
    with pytest.raises(UnknownPathWorldError, match="--path-world"):
        read_camera_file(write_trained_model(tmp_path, np.eye(4)))


@pytest.mark.parametrize(
    ("applied_transform", "dataset", "has_colmap_model"),
    [
        (np.eye(4), {}, False),
        (np.eye(4), {"applied_scale": 2}, False),
        (np.eye(4), {"applied_transform": np.eye(4)[:3].tolist()}, True),
        (ROTATED_TRANSFORM, {"applied_transform": ROTATED_TRANSFORM[:3].tolist()}, False),
        (LEGACY_TRANSFORM, {}, True),
    ],
)
def test_read_scan_from_model_returns_to_the_saved_world(
    tmp_path, applied_transform, dataset, has_colmap_model
):
    path = write_trained_model(tmp_path, applied_transform, dataset.get("applied_scale", 1))
    write_file(tmp_path / "transforms.json", json.dumps(dataset))
    if has_colmap_model:
        (tmp_path / "colmap/sparse/0").mkdir(parents=True)
    scene = Scene("dataset", tmp_path, {}, decode_frame=None)
    (camera,) = read_camera_file(path, scene, tmp_path / "outputs/dataparser_transforms.json").cameras
    assert_allclose(camera.world_from_camera, POSE, atol=1e-9)


def test_find_dataparser_transforms_searches_above_the_path(tmp_path):
    path = write_trained_model(tmp_path, np.eye(4))
    shutil.move(tmp_path / "outputs/dataparser_transforms.json", tmp_path)
    assert_allclose(read_camera_file(path).cameras[0].world_from_camera, POSE, atol=1e-9)
