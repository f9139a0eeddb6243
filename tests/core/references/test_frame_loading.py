import numpy as np

from core.references.frame_loading import FrameCache
from tests.support.analytic_scene import create_scene
from tests.support.completion import create_panorama_cameras


def create_cache(max_bytes, decoded_ids=None):
    """Each entry counts as one byte."""
    return FrameCache(
        create_scene(create_panorama_cameras(4), decoded_ids=decoded_ids), max_bytes, lambda _: 1
    )


def count_valid_depths(frame):
    return np.count_nonzero(frame.depth)


def test_load_evicts_least_recently_used_frame():
    decoded_ids = []
    cache = create_cache(2, decoded_ids)
    for frame_id in (0, 1, 0, 2, 0, 1):
        cache.load([frame_id], {}, None, count_valid_depths)
    assert decoded_ids == [0, 1, 2, 1]


def test_load_returns_values_larger_than_budget():
    assert create_cache(0).load([2, 0], {}, None, count_valid_depths) == {2: 160 * 120, 0: 160 * 120}


def test_load_distinguishes_masks_by_identity():
    cache = create_cache(10)
    counts = [
        cache.load([0], masks, None, count_valid_depths)[0]
        for masks in ({}, {0: np.array([[True, False]])}, {0: np.array([[True, True]])}, {})
    ]
    assert counts == [160 * 120, 80 * 120, 0, 160 * 120]
