from dataclasses import replace

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.io.digests import compute_frame_digest, compute_mask_digest
from core.structures.scene import RGBDFrame

CAMERA = Camera(Intrinsics(4, 3, 5.0, 5.0, 1.5, 1.0), np.eye(4))
FRAME = RGBDFrame(
    np.arange(36, dtype=np.uint8).reshape(3, 4, 3), CAMERA, np.full((3, 4), 1.5, np.float32), CAMERA
)


def test_digests_match_stored_values():
    """Projects store digests, so a change here would make every saved result stale."""
    assert compute_frame_digest(FRAME) == "999bef7d31e002809eecfc35efc5b794"
    assert compute_mask_digest(np.eye(3, dtype=bool)) == "5ee901a14526194dc59dfa04784f3dd0"


def test_compute_frame_digest_ignores_rounding_error_in_pose():
    camera = Camera(CAMERA.intrinsics, np.eye(4) - 1e-12)
    assert compute_frame_digest(replace(FRAME, color_camera=camera)) == compute_frame_digest(FRAME)


def test_compute_frame_digest_covers_ignore_mask():
    assert compute_frame_digest(replace(FRAME, ignore_mask=np.eye(3, 4, dtype=bool))) != compute_frame_digest(
        FRAME
    )
