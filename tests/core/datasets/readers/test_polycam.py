import json

import numpy as np

from core.datasets.loader import load_scene
from tests.support.phone_scan_writers import (
    assert_low_confidence_depth_is_zero,
    create_confidence_map,
)
from tests.support.scan_writers import (
    INTRINSICS,
    assert_scene_matches_room,
    convert_pose_to_opengl,
    create_frames,
    write_file,
)


def write_keyframes(directory, prefix, position_error=0.0):
    for index, frame in enumerate(create_frames(4, INTRINSICS, INTRINSICS.scale(0.5))):
        stem = 86_400_000_000 + 533_417 * index
        pose = convert_pose_to_opengl(frame.pose) + position_error * np.eye(4, k=3)
        camera = vars(INTRINSICS) | {
            f"t_{row}{column}": pose[row, column] for row, column in np.ndindex(3, 4)
        }
        write_file(directory / f"keyframes/{prefix}cameras/{stem}.json", json.dumps(camera))
        write_file(directory / f"keyframes/{prefix}images/{stem}.jpg", frame.color)
        write_file(directory / f"keyframes/depth/{stem}.png", frame.encode_depth())
        write_file(
            directory / f"keyframes/confidence/{stem}.png", create_confidence_map(frame.depth.shape) * 127
        )


def test_polycam_reader_prefers_corrected_cameras(tmp_path):
    write_keyframes(tmp_path, "", position_error=0.1)
    write_keyframes(tmp_path, "corrected_")
    scene = load_scene(tmp_path)
    assert_scene_matches_room(scene)
    assert_low_confidence_depth_is_zero(scene)


def test_polycam_reader_falls_back_to_arkit_cameras(tmp_path):
    write_keyframes(tmp_path, "")
    assert_scene_matches_room(load_scene(tmp_path))
