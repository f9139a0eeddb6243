import struct

import numpy as np
import pytest

from core.datasets.loader import load_scene
from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import look_at
from tests.support.scan_writers import assert_scene_matches_room, render_room, write_file

SCENENET_INTRINSICS = Intrinsics(320, 240, 277.128, 289.706, 159.5, 119.5)
ROOM_FROM_WORLD = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def encode_message(tag: int, *fields: bytes) -> bytes:
    body = b"".join(fields)
    length = bytes([len(body)] if len(body) < 128 else [len(body) & 127 | 128, len(body) >> 7])
    return bytes([tag]) + length + body


def encode_position(tag: int, point: np.ndarray) -> bytes:
    return encode_message(tag, struct.pack("<BfBfBf", 0x0D, point[0], 0x15, point[1], 0x1D, point[2]))


@pytest.fixture
def encoded_views(tmp_path):
    """Write two frames, and return their View messages."""
    views = []
    for frame_id in (0, 25):
        position, target = np.array([1 + frame_id / 100, 0.5, 1.4]), np.array([3, 2.4, 0.7])
        color, depth = render_room(Camera(SCENENET_INTRINSICS, look_at(position, target)))
        ray_lengths = depth * np.linalg.norm(SCENENET_INTRINSICS.compute_rays(), axis=-1)
        write_file(tmp_path / f"val/0/223/photo/{frame_id}.jpg", color)
        write_file(
            tmp_path / f"val/0/223/depth/{frame_id}.png", np.rint(ray_lengths * 1000).astype(np.uint16)
        )
        shutter_poses = [
            encode_message(
                tag,
                encode_position(0x0A, position @ ROOM_FROM_WORLD + offset),
                encode_position(0x12, target @ ROOM_FROM_WORLD),
            )
            for tag, offset in ((0x12, -0.1), (0x1A, 0.1))
        ]
        views.append(encode_message(0x1A, bytes([0x08, frame_id]) if frame_id else b"", *shutter_poses))
    return views


def test_scenenet_reader_converts_ray_lengths_at_mid_exposure(tmp_path, encoded_views):
    other_trajectory = encode_message(0x0A, encode_message(0x22, b"0/22"))
    trajectory = encode_message(0x0A, *encoded_views, encode_message(0x22, b"0/223"))
    write_file(tmp_path / "scenenet_rgbd_val.pb", other_trajectory + trajectory)
    assert_scene_matches_room(load_scene(tmp_path), [0, 25], ROOM_FROM_WORLD)


def test_scenenet_reader_ignores_the_other_split(tmp_path, encoded_views):
    write_file(
        tmp_path / "scenenet_rgbd_train_0.pb",
        encode_message(0x0A, *encoded_views, encode_message(0x22, b"0/223")),
    )
    with pytest.raises(InputError, match="no poses for 0/223"):
        load_scene(tmp_path)
