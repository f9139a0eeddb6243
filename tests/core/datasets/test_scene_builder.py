import shutil

import numpy as np
import pytest

from core.datasets.calibration_overrides import CalibrationOverrides, MissingCalibrationError
from core.datasets.loader import load_scene
from core.errors import InputError, SkipReason
from tests.support.scan_writers import (
    assert_scene_matches_room,
    create_frames,
    encode_image,
    get_frame_pose,
    write_file,
)


@pytest.mark.parametrize("frame_id", [0, 2])
@pytest.mark.parametrize(
    ("name", "content", "reason", "message"),
    [
        (
            "depth/{}.png",
            encode_image(create_frames()[0].encode_depth(), "PNG")[:400],
            SkipReason.UNREADABLE,
            "{}.png",
        ),
        ("color/{}.jpg", b"", SkipReason.UNREADABLE, "{}.jpg: is corrupt"),
        ("color/{}.jpg", None, SkipReason.MISSING_DATA, "its color is missing"),
        ("depth/{}.png", None, SkipReason.MISSING_DATA, "its depth is missing"),
        ("pose/{}.txt", None, SkipReason.MISSING_DATA, "its pose is missing"),
        ("pose/{}.txt", "-1.#INF " * 16, SkipReason.TRACKING_LOST, "not finite"),
        ("pose/{}.txt", get_frame_pose(0) * (2, 2, 2, 1), SkipReason.INVALID_POSE, "not rigid"),
        ("pose/{}.txt", get_frame_pose(0) * (1, -1, 1, 1), SkipReason.INVALID_POSE, "not rigid"),
        (
            "pose/{}.txt",
            get_frame_pose(0) + np.eye(4, k=3) * 1e12,
            SkipReason.INVALID_POSE,
            "from the origin",
        ),
        ("pose/{}.txt", "1 2 3", SkipReason.INVALID_POSE, "{}.txt: a pose is 12 or 16 numbers"),
        ("depth/{}.png", np.ones((64, 96), np.uint8), SkipReason.UNREADABLE, "8-bit depth"),
        ("depth/{}.png", np.zeros((64, 96), np.uint16), SkipReason.NO_DEPTH, "no valid depth"),
        ("depth/{}.png", np.ones((96, 64), np.uint16), SkipReason.NO_INTRINSICS, "64x96"),
        ("depth/{}.png", b"P5 9000 9000 65535 ", SkipReason.UNREADABLE, "limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_build_scene_skips_one_invalid_frame(scan_directory, frame_id, name, content, reason, message):
    path = scan_directory / name.format(frame_id)
    path.unlink()
    if content is not None:
        write_file(path, content)
    scene = load_scene(scan_directory)
    assert scene.read_frame(frame_id) is None
    assert scene.skipped_frames[frame_id].reason is reason
    assert message.format(frame_id) in scene.skipped_frames[frame_id].message
    assert_scene_matches_room(scene, sorted({0, 1, 2, 3} - {frame_id}))


def test_build_scene_names_the_cause_if_no_frame_is_usable(scan_directory):
    for frame_id, frame in enumerate(create_frames()):
        write_file(scan_directory / f"depth/{frame_id}.png", (frame.depth * 50).astype(np.uint8))
    with pytest.raises(InputError, match="8-bit depth"):
        load_scene(scan_directory)


def test_build_scene_requires_the_unit_of_float_depth(scan_directory):
    shutil.rmtree(scan_directory / "depth")
    for frame_id, frame in enumerate(create_frames()):
        depth = frame.depth.copy()
        depth[0, :5] = np.nan, np.inf, -1, 1e30, 65535
        write_file(scan_directory / f"depth/{frame_id}.npy", depth)
    with pytest.raises(MissingCalibrationError, match="no unit"):
        load_scene(scan_directory)
    scene = load_scene(scan_directory, CalibrationOverrides(depth_scale=1))
    assert_scene_matches_room(scene)
    assert not scene.read_frame(0).depth[0, :5].any()


def test_build_scene_records_whether_the_depth_scale_is_assumed(scan_directory):
    assert load_scene(scan_directory).depth_scale_assumed
    assert not load_scene(scan_directory, CalibrationOverrides(depth_scale=1000)).depth_scale_assumed


def test_build_scene_does_not_report_a_programming_error_as_a_skipped_frame(scan_directory, monkeypatch):
    scene = load_scene(scan_directory)
    monkeypatch.setattr("core.datasets.frame_decoder.detect_border_mask", None)
    with pytest.raises(TypeError):
        scene.read_frame(0)
