import numpy as np

from tests.support.reconstructed_room import get_reconstruction

OUTSIDE_POSITION, NORTH = np.array([1.0, -3.0, 1.3]), np.array([0.0, 1.0, 0.0])


def pick_point(direction, cull_back_faces):
    return get_reconstruction()[0].fine.pick_point(OUTSIDE_POSITION, direction, 0.005, cull_back_faces)


def test_pick_point_hits_nearest_wall():
    assert pick_point(NORTH, cull_back_faces=False)[1] < 0.2


def test_pick_point_skips_culled_back_faces():
    assert pick_point(NORTH, cull_back_faces=True)[1] > 3


def test_pick_point_returns_none_for_miss():
    assert pick_point(-NORTH, cull_back_faces=True) is None
