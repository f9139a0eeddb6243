import numpy as np
from numpy.testing import assert_allclose

from core.geometry.pose_sampling import METERS_PER_RADIAN, compute_pose_distances, sample_farthest_points
from core.geometry.transforms import axis_angle_to_matrix, compose_pose

POINTS = np.array([[0.0], [1.0], [10.0], [4.0]])


def test_compute_pose_distances_weighs_rotation_against_translation():
    translated = compose_pose(np.eye(3), (3, 4, 0))
    rotated = compose_pose(axis_angle_to_matrix((0, 1, 0), 0.01), (0, 0, 0))

    distances = compute_pose_distances(np.eye(4), [translated, rotated])

    assert_allclose(distances, [5, 0.01 * METERS_PER_RADIAN], rtol=1e-4)


def test_sample_farthest_points_yields_each_index_once():
    assert list(sample_farthest_points(POINTS, 9)) == [0, 2, 3, 1]


def test_sample_farthest_points_avoids_initial_points():
    assert list(sample_farthest_points(POINTS, 1, np.array([[0.0], [10.0]]))) == [3]
