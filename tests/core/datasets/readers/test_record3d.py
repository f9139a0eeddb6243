import OpenEXR
import pytest

from core.datasets.loader import load_scene
from core.errors import InputError
from tests.support.phone_scan_writers import (
    PORTRAIT_INTRINSICS,
    assert_low_confidence_depth_is_zero,
    create_r3d_members,
    encode_zip,
    format_record3d_metadata,
)
from tests.support.scan_writers import assert_scene_matches_room, create_frames, write_file


def test_record3d_reader_reads_archives_and_extracted_directories(tmp_path):
    for name, content in create_r3d_members().items():
        write_file(tmp_path / "extracted" / name, content)
    for path in (write_file(tmp_path / "room.r3d", encode_zip(create_r3d_members())), tmp_path / "extracted"):
        assert_scene_matches_room(load_scene(path))
        assert_low_confidence_depth_is_zero(load_scene(path))


def test_record3d_reader_reads_exr_exports(tmp_path):
    write_file(tmp_path / "metadata.json", format_record3d_metadata())
    for frame_id, frame in enumerate(create_frames(4, PORTRAIT_INTRINSICS)):
        write_file(tmp_path / f"rgb/{frame_id}.jpg", frame.color)
        path = write_file(tmp_path / f"depth/{frame_id}.exr", b"")
        OpenEXR.File({}, {"R": frame.depth, "G": frame.depth * 0}).write(str(path))
    write_file(tmp_path / "depth/3.exr", b"corrupt")
    scene = load_scene(tmp_path)
    assert scene.read_frame(3) is None
    assert_scene_matches_room(scene, [0, 1, 2])


def test_record3d_reader_rejects_an_oversized_member(tmp_path, monkeypatch):
    monkeypatch.setattr("core.datasets.readers.record3d.MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match=r"decompressed bytes.*limit"):
        load_scene(write_file(tmp_path / "room.r3d", encode_zip({"metadata": b" " * 2**21})))
