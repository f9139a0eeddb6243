import json

import pytest
from numpy.testing import assert_allclose

from core.datasets.calibration_overrides import (
    CalibrationOverrides,
)
from core.datasets.loader import load_scene
from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.conventions import (
    PoseConvention,
)
from core.io.cameras.loader import read_camera_file
from core.structures.scene import Scene
from tests.support.scan_writers import (
    INTRINSICS,
    LOST_POSE,
    convert_pose_to_opengl,
    format_tum_row,
    get_frame_pose,
    intrinsics_to_matrix4,
    join_values,
    write_file,
)

POSES = [get_frame_pose(frame_id) for frame_id in range(3)]
SCENE = Scene("posed", None, {0: Camera(INTRINSICS, POSES[0])}, decode_frame=None)


def assert_cameras_match(camera_file):
    assert_allclose([camera.world_from_camera for camera in camera_file.cameras], POSES, atol=1e-5)
    assert [camera.intrinsics for camera in camera_file.cameras] == [INTRINSICS] * 3


def test_read_camera_file_gives_poses_the_scan_intrinsics(tmp_path):
    path = write_file(tmp_path / "poses.txt", "".join(format_tum_row(0, pose) for pose in POSES))
    assert_cameras_match(read_camera_file(path, SCENE))
    with pytest.raises(InputError, match="no intrinsics"):
        read_camera_file(path)


def test_read_camera_file_uses_the_names_and_intrinsics_of_a_table(tmp_path):
    rows = [
        f"view {index},96,64,80,84,45,33.5," + format_tum_row(0, pose).replace(" ", ",")
        for index, pose in enumerate(POSES)
    ]
    camera_file = read_camera_file(
        write_file(
            tmp_path / "a.csv", "".join(["name,width,height,fx,fy,cx,cy,t,x,y,z,qx,qy,qz,qw\n", *rows])
        )
    )
    assert_cameras_match(camera_file)
    assert camera_file.names == ["view 0", "view 1", "view 2"]


def test_read_camera_file_follows_the_pose_convention_of_the_scan(scan_directory, tmp_path):
    for frame_id in range(4):
        write_file(scan_directory / f"pose/{frame_id}.txt", convert_pose_to_opengl(get_frame_pose(frame_id)))
    scene = load_scene(scan_directory, CalibrationOverrides(pose_convention=PoseConvention.OPENGL))
    path = write_file(
        tmp_path / "poses.txt", "\n".join(join_values(convert_pose_to_opengl(pose)) for pose in POSES)
    )
    assert_cameras_match(read_camera_file(path, scene))


@pytest.mark.parametrize(
    "stems",
    [
        ("2", "09", "100"),
        ("b_1", "a_2", "c_3"),
        ("cam1_left", "cam1_right", "cam2_left"),
        ("0", "1", "door"),
        ("01", "1", "2"),
        ("1", "2", "2 (1)"),
        ("1", "2", "2 (copy)"),
        ("1305031103.5", "1305031103.75", "1305031104.0"),
    ],
)
def test_read_camera_file_keeps_every_file_of_a_directory(tmp_path, stems):
    for stem, pose in zip(stems, POSES, strict=True):
        write_file(tmp_path / f"{stem}.txt", pose)
    camera_file = read_camera_file(tmp_path, SCENE)
    assert_cameras_match(camera_file)
    assert camera_file.names == list(stems)


def test_read_camera_file_names_the_files_that_it_skips(tmp_path):
    write_file(tmp_path / "0.txt", POSES[0])
    write_file(tmp_path / "intrinsic.txt", intrinsics_to_matrix4(INTRINSICS))
    write_file(tmp_path / "notes.txt", "taken on Monday")
    assert read_camera_file(tmp_path, SCENE).warnings[0].endswith("intrinsic.txt, notes.txt.")


def test_read_camera_file_rejects_a_directory_with_an_invalid_pose(tmp_path):
    write_file(tmp_path / "10.txt", POSES[0])
    write_file(tmp_path / "11.txt", LOST_POSE)
    with pytest.raises(InputError, match=r"11\.txt: the pose is not finite"):
        read_camera_file(tmp_path, SCENE)


def test_read_camera_file_warns_about_ignored_distortion(tmp_path):
    intrinsics = {"w": 96, "h": 64, "fl_x": 80, "fl_y": 84, "cx": 45.5, "cy": 34}
    frames = [intrinsics | {"transform_matrix": convert_pose_to_opengl(pose).tolist()} for pose in POSES]
    camera_file = read_camera_file(
        write_file(tmp_path / "t.json", "\ufeff" + json.dumps({"frames": frames, "k1": 0.1}))
    )
    assert_cameras_match(camera_file)
    assert "distortion" in camera_file.warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "malformed"),
        ("[" * 100_000, "malformed"),
        ("[]", "not an Open3D trajectory"),
        ('{"parameters": []}', "no cameras"),
        ('{"parameters": [0]}', "camera 0: expected a JSON object"),
        ('{"frames": [{"camera_model": "OPENCV_FISHEYE"}]}', "not a perspective model"),
        (json.dumps({"parameters": [0] * 10_001}), "limit of 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_read_camera_file_names_an_invalid_file(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"invalid\.json: .*{message}"):
        read_camera_file(write_file(tmp_path / "invalid.json", content))
