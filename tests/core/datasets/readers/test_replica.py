import json

from core.datasets.loader import load_scene
from tests.support.scan_writers import (
    PINHOLE_PARAMETERS,
    assert_scene_matches_room,
    get_frame_pose,
    join_values,
    write_file,
    write_frames,
)


def test_replica_reader_pairs_poses_by_row_index(tmp_path):
    write_frames(tmp_path / "office0/results", "frame{:06}.jpg", "depth{:06}.png", depth_scale=5000)
    write_file(
        tmp_path / "office0/traj.txt",
        "\n".join(join_values(get_frame_pose(frame_id)) for frame_id in range(9)),
    )
    camera = dict(zip(("fx", "fy", "cx", "cy"), PINHOLE_PARAMETERS, strict=True), w=96, h=64, scale=5000)
    write_file(tmp_path / "cam_params.json", json.dumps({"camera": camera}))
    assert_scene_matches_room(load_scene(tmp_path / "office0"))
