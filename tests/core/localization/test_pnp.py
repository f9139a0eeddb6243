import numpy as np

from core.geometry.camera import Camera
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from core.localization.pnp import Correspondences, compute_position_uncertainty, refine_pose, solve_pnp_ransac
from tests.support.fake_models import assert_poses_close
from tests.support.reconstructed_room import INTRINSICS

POINT_COUNT = 100
IDENTITY_CAMERA = Camera(INTRINSICS, np.eye(4))


def create_exact_matches(camera, depth_range=(1, 4), max_tangent=0.4):
    rng = np.random.default_rng(0)
    rays = np.column_stack([rng.uniform(-max_tangent, max_tangent, (POINT_COUNT, 2)), np.ones(POINT_COUNT)])
    camera_points = rays * rng.uniform(*depth_range, (POINT_COUNT, 1))
    points = camera_points @ camera.world_from_camera[:3, :3].T + camera.position
    information_matrices = np.tile(np.eye(2), (POINT_COUNT, 1, 1))
    return Correspondences(camera.project(points)[0], points, np.zeros(POINT_COUNT), information_matrices)


def test_solve_pnp_ransac_rejects_outliers_far_from_origin():
    camera = Camera(INTRINSICS, compose_pose(axis_angle_to_matrix((1, 2, 3), 1), (90_000, -50_000, 3)))
    matches = create_exact_matches(camera)
    matches.pixels[:50] = np.random.default_rng(1).uniform(0, 120, (50, 2))
    actual = solve_pnp_ransac(matches, INTRINSICS, 2)
    assert_poses_close(actual.world_from_camera, camera.world_from_camera, 0.005)


def test_solve_pnp_ransac_returns_none_for_too_few_matches():
    assert solve_pnp_ransac(create_exact_matches(IDENTITY_CAMERA)[np.arange(3)], INTRINSICS, 2) is None


def test_refine_pose_ignores_residuals_along_edges():
    matches = create_exact_matches(IDENTITY_CAMERA)
    matches.information_matrices[::2, 0, 0] = 0
    matches.pixels[::2, 0] += 5
    initial = Camera(INTRINSICS, compose_pose(axis_angle_to_matrix((0, 1, 0), 0.02), (0.05, 0, 0)))
    assert_poses_close(refine_pose(initial, matches, 10).world_from_camera, np.eye(4), 1e-4)


def test_compute_position_uncertainty_is_large_for_small_distant_patch():
    assert compute_position_uncertainty(IDENTITY_CAMERA, create_exact_matches(IDENTITY_CAMERA)) < 0.1
    distant_patch = create_exact_matches(IDENTITY_CAMERA, depth_range=(4, 4), max_tangent=0.04)
    assert compute_position_uncertainty(IDENTITY_CAMERA, distant_patch) > 1
