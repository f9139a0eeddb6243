import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from core.datasets.loader import load_scene
from tests.support.phone_scan_writers import (
    write_video,
)
from tests.support.scan_writers import (
    INTRINSICS,
    assert_scene_matches_room,
    create_frames,
    write_file,
    write_frames,
)

MASK = np.tile(np.uint8(255) * (np.arange(96) >= 16), (64, 1))


@pytest.fixture
def iphone_directory(tmp_path):
    frames = create_frames(4, INTRINSICS, INTRINSICS.scale(0.5))
    write_frames(tmp_path, "rgb/frame_{:06}.jpg", "depth/frame_{:06}.png", frames)
    shared_fields = {"pose": np.eye(4).tolist(), "intrinsic": INTRINSICS.matrix.tolist()}
    cameras = {
        f"frame_{index:06}": shared_fields | {"aligned_pose": frame.pose.tolist()}
        for index, frame in enumerate(frames)
    }
    write_file(tmp_path / "pose_intrinsic_imu.json", json.dumps(cameras))
    return tmp_path


def test_scannetpp_reader_uses_the_aligned_pose(iphone_directory):
    assert_scene_matches_room(load_scene(iphone_directory))


def test_scannetpp_reader_ignores_anonymized_pixels(iphone_directory):
    write_file(iphone_directory / "rgb_masks/frame_000001.png", MASK)
    scene = load_scene(iphone_directory)
    frame = scene.read_frame(1)
    assert_array_equal(frame.ignore_mask, MASK == 0)
    assert not frame.depth[:, :8].any()
    assert scene.read_frame(0) is None


def test_scannetpp_reader_decodes_masks_that_were_not_extracted(iphone_directory):
    masks = [np.roll(MASK, 16 * index, axis=1) for index in range(4)]
    write_video(iphone_directory / "rgb_mask.mkv", [np.dstack([mask] * 3) for mask in masks])
    scene = load_scene(iphone_directory)
    for frame_id in (3, 0, 2):
        assert_array_equal(scene.read_frame(frame_id).ignore_mask, masks[frame_id] == 0)
