import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.datasets.calibration_overrides import CalibrationOverrides, MissingCalibrationError
from core.datasets.loader import load_scene
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.io.cameras.loader import read_camera_file
from tests.support.scan_writers import (
    INTRINSICS,
    PINHOLE_PARAMETERS,
    SyntheticFrame,
    assert_scene_matches_room,
    create_frames,
    get_frame_pose,
    intrinsics_to_matrix4,
    join_values,
    render_room,
    write_file,
    write_frames,
)

HALF_INTRINSICS = INTRINSICS.resize(48, 32)
KINECT_COLOR_FROM_DEPTH = np.array(
    [
        (0.999965, 0.002677, -0.007904, -0.025559),
        (-0.002741, 0.999963, -0.008150, 0.000101),
        (0.007882, 0.008172, 0.999936, 0.002032),
        (0, 0, 0, 1),
    ]
)


def write_sequence(directory, frames=None):
    stem = "seq-01/frame-{:06}"
    write_frames(directory, f"{stem}.color.png", f"{stem}.depth.png", frames, pose_name=f"{stem}.pose.txt")


@pytest.fixture
def scannet_frames_directory(tmp_path):
    for frame_id, frame in enumerate(create_frames(4, INTRINSICS, HALF_INTRINSICS)):
        write_file(tmp_path / f"frame-{frame_id:06}.color.jpg", frame.color)
        write_file(tmp_path / f"frame-{frame_id:06}.pose.txt", frame.pose)
        header = b"P5\n# data values are 16-bit each; depth shift is 2000\n48 32\n65535\n"
        write_file(
            tmp_path / f"frame-{frame_id:06}.depth.pgm",
            header + frame.encode_depth(2000).astype(">u2").tobytes(),
        )
    return tmp_path


def test_scannet_frames_require_overrides_without_info_file(scannet_frames_directory):
    with pytest.raises(MissingCalibrationError):
        load_scene(scannet_frames_directory)
    assert_scene_matches_room(
        load_scene(scannet_frames_directory, CalibrationOverrides(PINHOLE_PARAMETERS, 2000))
    )


def test_scannet_frames_use_the_info_file(scannet_frames_directory):
    matrices = {
        "ColorIntrinsic": intrinsics_to_matrix4(INTRINSICS),
        "DepthIntrinsic": intrinsics_to_matrix4(HALF_INTRINSICS),
        "DepthExtrinsic": np.eye(4),
    }
    lines = [f"m_calibration{name} = {join_values(matrix)} " for name, matrix in matrices.items()]
    write_file(
        scannet_frames_directory / "_info.txt",
        "\n".join(["m_sensorName = A (b)", "m_depthShift = 2000", *lines]),
    )
    assert_scene_matches_room(load_scene(scannet_frames_directory))


def test_3dmatch_uses_the_intrinsics_above_the_sequence(tmp_path):
    write_sequence(tmp_path)
    write_file(tmp_path / "camera-intrinsics.txt", INTRINSICS.matrix)
    assert_scene_matches_room(load_scene(tmp_path))


def test_seven_scenes_reader_omits_kinect_calibration_for_other_sequences(tmp_path):
    write_sequence(tmp_path / "sun3d/hotel")
    with pytest.raises(MissingCalibrationError):
        load_scene(tmp_path)
    assert_scene_matches_room(load_scene(tmp_path, CalibrationOverrides(PINHOLE_PARAMETERS)))


@pytest.fixture
def kinect_frame(tmp_path):
    """Write an unregistered frame, and return its color camera's pose and depth."""
    depth_pose = get_frame_pose(0)
    color_pose = depth_pose @ np.linalg.inv(KINECT_COLOR_FROM_DEPTH)
    color, registered_depth = render_room(Camera(Intrinsics(640, 480, 525, 525, 320, 240), color_pose))
    depth = render_room(Camera(Intrinsics(640, 480, 585, 585, 320, 240), depth_pose))[1]
    depth[:20] = 65.535
    write_sequence(tmp_path, [SyntheticFrame(depth_pose, color, depth)])
    return SyntheticFrame(color_pose, color, registered_depth)


def test_seven_scenes_depth_is_registered_to_color(tmp_path, kinect_frame):
    scene = load_scene(tmp_path)
    assert_scene_matches_room(scene, [0], tolerance_meters=0.005)
    depth = scene.read_frame(0).depth
    assert np.quantile(np.abs(depth - kinect_frame.depth)[depth > 0], 0.99) < 0.01


def test_seven_scenes_pose_files_give_the_color_camera(tmp_path, kinect_frame):
    (camera,) = read_camera_file(tmp_path / "seq-01", load_scene(tmp_path)).cameras
    assert_allclose(camera.world_from_camera, kinect_frame.pose, atol=1e-5)
