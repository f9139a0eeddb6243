import json

import av
import imageio.v3 as iio
import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.geometry.camera import Camera
from core.project.model import CameraPath, Project, create_virtual_cameras
from core.project.storage import save_project
from tests.support.cli_runner import assert_single_line_error, run_cli
from tests.support.scan_writers import INTRINSICS, get_frame_pose

OPTIONS = ("--seconds", 1, "--fps", 4, "--size", "64x48", "--preset", "draft")


def read_frames(path):
    with av.open(path) as container:
        return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


@pytest.fixture
def project_path(scan_directory, tmp_path):
    cameras = create_virtual_cameras([Camera(INTRINSICS, get_frame_pose(frame_id)) for frame_id in (1, 2)])
    ids = tuple(camera.id for camera in cameras)
    paths = CameraPath("Forward", ids, 1, 3), CameraPath("Stub", ids[:1])
    save_project(tmp_path / "study.pnet", Project(scan_directory, cameras=cameras, paths=paths), {})
    return tmp_path / "study.pnet"


def test_video_shows_same_frames_as_export(scan_directory, cameras_file, tmp_path):
    arguments = ("video", scan_directory, "--cameras", cameras_file, *OPTIONS)

    assert run_cli(*arguments, "--out", tmp_path / "new/a.mp4").exit_status == 0
    assert run_cli(*arguments, "--frames", "--out", tmp_path / "frames").exit_status == 0

    images = np.array([iio.imread(tmp_path / f"frames/color/{index}.png") for index in range(4)])
    assert images.shape == (4, 48, 64, 3)
    assert np.abs(read_frames(tmp_path / "new/a.mp4") - images.astype(int)).mean() < 8
    assert_allclose(np.loadtxt(tmp_path / "frames/pose/3.txt"), get_frame_pose(2), atol=1e-5)
    assert json.loads((tmp_path / "frames/manifest.json").read_text())["views"][1]["references"]


def test_video_uses_named_path_of_project(project_path, tmp_path):
    result = run_cli(
        "video",
        project_path,
        "--path",
        "forward",
        "--layer",
        "inpainted",
        "--preset",
        "draft",
        "--out",
        tmp_path / "a.mp4",
    )

    frames = read_frames(tmp_path / "a.mp4")
    assert result.exit_status == 0
    assert len(frames) == 3
    assert np.median(frames) < 5


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        ((), "'Forward', 'Stub'"),
        (("--path", "Backward"), "no path 'Backward'"),
        (("--path", "Stub"), "at least 2 keyframes"),
        (("--seconds", "nan"), "--seconds must be"),
        (("--fps", 0), "--fps must be"),
        (("--formats", "cloud"), "add --frames"),
        (("--frames", "--layer", "depth"), "omit --layer"),
        (("--out", "a.avi"), "does not end in .mp4"),
    ],
)
def test_video_rejects_invalid_options(project_path, tmp_path, options, expected_text):
    assert_single_line_error(
        run_cli("video", project_path, "--out", tmp_path / "a.mp4", *options), expected_text
    )


def test_video_keeps_existing_file_without_overwrite(project_path, tmp_path):
    (tmp_path / "a.mp4").write_text("previous")

    assert_single_line_error(run_cli("video", project_path, "--out", tmp_path / "a.mp4"), "--overwrite")
    assert (tmp_path / "a.mp4").read_text() == "previous"
