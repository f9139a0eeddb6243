import pytest

from core.datasets.loader import load_scene
from tests.support.phone_scan_writers import (
    assert_low_confidence_depth_is_zero,
    write_stray_scan,
    write_video,
)
from tests.support.scan_writers import INTRINSICS, assert_scene_matches_room, create_frames, get_skip_messages


@pytest.mark.parametrize("per_frame_intrinsics", [False, True])
def test_stray_scanner_reader_reads_both_versions(tmp_path, per_frame_intrinsics):
    scene = load_scene(write_stray_scan(tmp_path, 4, per_frame_intrinsics))
    assert_scene_matches_room(scene)
    assert_low_confidence_depth_is_zero(scene)


def test_stray_scanner_reader_skips_frames_after_the_video_ends(tmp_path):
    images = [frame.color for frame in create_frames(3, INTRINSICS.scale(2), INTRINSICS)]
    write_video(write_stray_scan(tmp_path) / "rgb.mp4", images)
    assert get_skip_messages(load_scene(tmp_path)) == {3: "rgb.mp4 ends before it"}
