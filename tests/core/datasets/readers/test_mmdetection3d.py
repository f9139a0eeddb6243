import pytest

from core.datasets.loader import load_scene
from core.errors import InputError
from tests.support.scan_writers import (
    INTRINSICS,
    assert_scene_matches_room,
    create_frames,
    intrinsics_to_matrix4,
    write_file,
    write_frames,
)


@pytest.fixture
def posed_images_directory(tmp_path):
    frames = create_frames(4, INTRINSICS, INTRINSICS.scale(0.5))
    write_frames(tmp_path, "{:05}.jpg", "{:05}.png", frames, pose_name="{:05}.txt")
    write_file(tmp_path / "intrinsic.txt", intrinsics_to_matrix4(INTRINSICS))
    return tmp_path


def test_mmdetection3d_reader_derives_depth_intrinsics(posed_images_directory):
    assert_scene_matches_room(load_scene(posed_images_directory))


def test_mmdetection3d_reader_requires_depth(posed_images_directory):
    for path in posed_images_directory.glob("*.png"):
        path.unlink()
    with pytest.raises(InputError, match="no depth"):
        load_scene(posed_images_directory)
