import numpy as np
import pytest

from core.datasets.calibration_overrides import MissingCalibrationError
from core.datasets.loader import load_scene
from core.geometry.intrinsics import Intrinsics
from tests.support.scan_writers import (
    assert_scene_matches_room,
    create_frames,
    format_tum_row,
    get_frame_pose,
    get_skip_messages,
    write_file,
    write_frames,
)

START_TIME = 1305031103.25


@pytest.fixture
def tum_directory(tmp_path):
    """Frame 1 has no depth map, and frame 3 no pose."""
    directory = tmp_path / "rgbd_dataset_freiburg3_desk"
    frames = create_frames(4, Intrinsics(640, 480, 535.4, 539.2, 320.1, 247.6).resize(160, 120))
    write_frames(directory, "rgb/take {}.png", "depth/{}.png", frames, 5000)
    write_file(
        directory / "rgb.txt",
        "# color\n" + "".join(f"{START_TIME + index} rgb/take {index}.png\n" for index in range(4)),
    )
    write_file(
        directory / "depth.txt",
        "".join(f"{START_TIME + index - 0.015} depth\\{index}.png\n" for index in (3, 0, 2)),
    )
    rows = [format_tum_row(START_TIME + time + 0.004, get_frame_pose(time)) for time in np.arange(-1, 3, 0.5)]
    write_file(directory / "groundtruth.txt", "".join(rows))
    return directory


def test_tum_reader_pairs_streams_by_timestamp(tum_directory):
    scene = load_scene(tum_directory)
    assert_scene_matches_room(scene, [0, 2])
    assert get_skip_messages(scene) == {1: "its depth is missing", 3: "groundtruth.txt has no pose for it"}


def test_tum_reader_uses_an_estimated_trajectory(tum_directory):
    (tum_directory / "groundtruth.txt").rename(tum_directory / "CameraTrajectory.txt")
    scene = load_scene(tum_directory)
    assert_scene_matches_room(scene, [0, 2])
    assert scene.up is None


def test_tum_reader_requires_intrinsics_of_an_unknown_sensor(tum_directory):
    with pytest.raises(MissingCalibrationError):
        load_scene(tum_directory.rename(tum_directory.with_name("renamed")))
