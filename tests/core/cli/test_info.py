import json
import re
from dataclasses import replace

import pytest

from tests.support.cli_runner import assert_single_line_error, run_cli
from tests.support.handheld_scan import POSE_ENCODERS, scale_positions, transform_poses, write_handheld_scan
from tests.support.scan_writers import LOST_POSE, create_frames, write_file, write_scannet_directory


@pytest.fixture
def scan_with_unusable_frames(tmp_path):
    frames = list(create_frames(6))
    frames[1:3] = (replace(frame, pose=LOST_POSE) for frame in frames[1:3])
    directory = write_scannet_directory(tmp_path / "scan", frames)
    write_file(directory / "color/5.jpg", "corrupt")
    return directory


def test_info_lists_skipped_frames_as_ranges(scan_with_unusable_frames):
    stdout = run_cli("info", scan_with_unusable_frames).stdout
    assert "3 usable, 3 skipped" in stdout
    assert "1-2: the pose is not finite" in stdout


def test_info_json_has_documented_keys(scan_with_unusable_frames):
    report = json.loads(run_cli("info", scan_with_unusable_frames, "--json").stdout)
    assert list(report) == [
        *("name", "layout", "frames", "skipped", "colour", "depth", "depth_scale"),
        *("intrinsics_from", "mesh", "notes"),
    ]
    assert report["colour"] == {"width": 96, "height": 64, "fx": 80, "fy": 84, "cx": 45, "cy": 33.5}
    assert [entry["frame"] for entry in report["skipped"]] == [1, 2, 5]


def test_info_names_options_for_inconsistent_scan(tmp_path):
    result = run_cli("info", write_handheld_scan(tmp_path, scale_positions(2.7)))
    assert_single_line_error(result, "is not metric")
    assert re.search(
        r"give --pose-scale 2\.[67]\d? or --depth-scale 3[67]\d, or --skip-validation", result.stderr
    )


@pytest.mark.parametrize(
    "options", [["--pose-scale", "2.7"], ["--depth-scale", "370"], ["--skip-validation"]]
)
def test_info_accepts_suggested_option(tmp_path, options):
    assert run_cli("info", write_handheld_scan(tmp_path, scale_positions(2.7)), *options).exit_status == 0


def test_info_with_pose_convention_needs_no_correction(tmp_path):
    directory = write_handheld_scan(tmp_path, transform_poses(POSE_ENCODERS["opengl"]))
    result = run_cli("info", directory, "--pose-convention", "OpenGL", "--json")
    assert json.loads(result.stdout)["notes"] == []


def test_info_rejects_unknown_pose_convention(scan_directory):
    assert_single_line_error(
        run_cli("info", scan_directory, "--pose-convention", "ros"), "is not one of opencv"
    )
