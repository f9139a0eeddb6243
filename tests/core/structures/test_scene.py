import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from core.errors import SkipReason
from core.geometry.camera import Camera
from core.structures.scene import Scene, UnusableFrameError
from tests.support.scan_writers import INTRINSICS


def test_read_frame_records_every_skip_from_concurrent_threads():
    def decode_frame(frame_id, min_width):
        raise UnusableFrameError("it has no valid depth", SkipReason.NO_DEPTH)

    scene = Scene("unusable", None, {}, decode_frame)

    def read_frames(frame_ids):
        """Return the frames whose entry is missing right after they were read."""
        return [
            frame_id
            for frame_id in frame_ids
            if not scene.read_frame(frame_id) and frame_id not in scene.skipped_frames
        ]

    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(2) as pool:
            missing_ids = list(pool.map(read_frames, (range(0, 2000, 2), range(1, 2000, 2))))
    finally:
        sys.setswitchinterval(switch_interval)
    assert missing_ids == [[], []]
    assert list(scene.skipped_frames) == list(range(2000))


def test_skipped_frames_is_a_snapshot():
    scene = Scene("empty", None, {}, decode_frame=None)
    snapshot = scene.skipped_frames
    scene.skip_frame(3, SkipReason.INCONSISTENT_POSE, "it contradicts its neighbors")
    assert not snapshot
    assert scene.skipped_frames[3].reason is SkipReason.INCONSISTENT_POSE


@pytest.mark.parametrize(("size", "expected_size"), [((96, 64), (96, 64)), ((1296, 968), (640, 480))])
def test_default_intrinsics_are_at_most_640_pixels_wide(size, expected_size):
    intrinsics = INTRINSICS.resize(*size)
    scene = Scene("posed", None, {0: Camera(intrinsics, np.eye(4))}, decode_frame=None)
    assert scene.default_intrinsics == intrinsics.resize(*expected_size)
