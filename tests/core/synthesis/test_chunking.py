from hypothesis import given
from hypothesis import strategies as st

from core.synthesis.chunking import MAX_CHUNK_PIXEL_COUNT, find_nearest_cameras, split_into_chunks
from tests.support.analytic_scene import INTRINSICS, create_camera
from tests.support.completion import create_panorama_cameras


@given(st.integers(1, 60), st.integers(1, 24))
def test_split_into_chunks_partitions_cameras(camera_count, max_chunk_size):
    chunks = split_into_chunks(create_panorama_cameras(camera_count), max_chunk_size)
    assert sorted(index for chunk in chunks for index in chunk) == list(range(camera_count))
    assert max(map(len, chunks)) <= max_chunk_size


def test_split_into_chunks_groups_nearby_cameras():
    cameras = [create_camera((1 + 3 * (index % 2), 0.5 + 0.01 * index, 1.5)) for index in range(6)]
    assert split_into_chunks(cameras, 3) == [[0, 2, 4], [1, 3, 5]]


def test_split_into_chunks_limits_pixel_count():
    camera = create_camera((1, 1, 1), intrinsics=INTRINSICS.resize(MAX_CHUNK_PIXEL_COUNT // 1000, 1000))
    assert split_into_chunks([camera] * 3, 24) == [[0], [1], [2]]


def test_find_nearest_cameras_orders_by_pose_distance():
    cameras = create_panorama_cameras(40)
    assert find_nearest_cameras(cameras[::10], [cameras[17]], 2) == [2, 1]
