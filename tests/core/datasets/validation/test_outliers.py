import numpy as np
import pytest

from core.datasets.validation.loader import load_validated_scene
from core.errors import SkipReason
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from tests.support.handheld_scan import transform_poses, write_handheld_scan

TRANSLATION = compose_pose(np.eye(3), (0.3, 0, -0.6))
TILT = compose_pose(axis_angle_to_matrix((1, 0, 0), np.radians(15)), (0, 0, 0))
HALF_TURN = compose_pose(axis_angle_to_matrix((0, 1, 0), np.pi), (0, 0, 0))
FAR_JUMP = compose_pose(np.eye(3), (50, 0, 0))


@pytest.mark.parametrize(
    ("pose_error", "displaced_ids"),
    [
        (TRANSLATION, [7]),
        (TRANSLATION, [7, 8]),
        (TRANSLATION, [4, 5, 6, 7]),
        (TRANSLATION, [0]),
        (TRANSLATION, [12, 13]),
        (TRANSLATION, [2, 9]),
        (TILT, [7, 8]),
        (HALF_TURN, [7]),
        (FAR_JUMP, [7, 8]),
    ],
)
def test_find_outlier_indices_finds_exactly_displaced_frames(tmp_path, pose_error, displaced_ids):
    frames = transform_poses(lambda pose: pose @ pose_error, displaced_ids)

    scene = load_validated_scene(write_handheld_scan(tmp_path, frames))

    reasons = {frame_id: frame.reason for frame_id, frame in scene.skipped_frames.items()}
    assert reasons == dict.fromkeys(displaced_ids, SkipReason.INCONSISTENT_POSE)


def test_find_outlier_indices_finds_first_of_four_frames(tmp_path):
    frames = transform_poses(lambda pose: pose @ TRANSLATION, [0])[:8:2]
    scene = load_validated_scene(write_handheld_scan(tmp_path, frames))
    assert scene.warnings == ["Frames left out for inconsistent poses: 0."]
