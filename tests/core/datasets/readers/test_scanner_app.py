import json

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


def test_scanner_app_reader_uses_frames_with_color(tmp_path):
    for frame_id, frame in enumerate(create_frames(4, INTRINSICS, INTRINSICS.scale(0.5))):
        camera = {
            "cameraPoseARFrame": convert_pose_to_opengl(frame.pose).ravel().tolist(),
            "intrinsics": INTRINSICS.matrix.ravel().tolist(),
        }
        write_file(tmp_path / f"frame_{frame_id:05}.json", json.dumps(camera))
        write_file(tmp_path / f"depth_{frame_id:05}.png", frame.encode_depth())
        write_file(tmp_path / f"conf_{frame_id:05}.png", create_confidence_map(frame.depth.shape))
        if frame_id % 3 == 0:
            write_file(tmp_path / f"frame_{frame_id:05}.jpg", frame.color)
    scene = load_scene(tmp_path)
    assert_scene_matches_room(scene, [0, 3])
    assert_low_confidence_depth_is_zero(scene)
