from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.reconstructed_room import create_camera
from tests.support.viewer_state import create_state
from viewer.models.viewport import InteractionMode
from viewer.viewport.projection import compute_camera_frame, create_view_projection

WIDTH, HEIGHT = 800, 500
ROOM_POINTS = np.random.default_rng(0).uniform((0, 0, 0), (5, 4, 2.5), (50, 3))


@pytest.fixture(params=[False, True], ids=["perspective", "orthographic"])
def projection(request, qapp):
    state = create_state()
    state.viewport.set_orbit_camera(replace(state.viewport.orbit_camera.value, is_orthographic=request.param))
    return create_view_projection(state, WIDTH, HEIGHT)


def test_clip_from_world_matches_project_points_and_compute_depths(projection):
    clip_points = np.column_stack([ROOM_POINTS, np.ones(len(ROOM_POINTS))]) @ projection.clip_from_world.T
    x, y, z = (clip_points[:, :3] / clip_points[:, 3:] + 1).T / 2
    a, b, c, d = projection.depth_coefficients

    assert_allclose(np.column_stack([x * WIDTH, (1 - y) * HEIGHT]), projection.project_points(ROOM_POINTS))
    assert_allclose((a * z + b) / (c * z + d), projection.compute_depths(ROOM_POINTS))


def test_compute_ray_passes_through_the_projected_point(projection):
    for point in ROOM_POINTS:
        origin, direction = projection.compute_ray(projection.project_points(point))
        assert_allclose(np.cross(point - origin, direction), 0, atol=1e-9)


def test_look_through_projection_maps_the_image_corners_to_the_camera_frame(qapp):
    camera = create_camera((1, 1, 1), (3, 3, 1))
    state = create_state([camera])
    state.viewport.set_mode(InteractionMode.LOOK_THROUGH)
    top_left_point = camera.world_from_camera[:3] @ (
        *np.linalg.solve(camera.intrinsics.matrix, (-0.5, -0.5, 1)),
        1,
    )

    pixel = create_view_projection(state, WIDTH, HEIGHT).project_points(top_left_point)

    assert_allclose(pixel, compute_camera_frame(camera.intrinsics, WIDTH, HEIGHT).topLeft().toTuple())
