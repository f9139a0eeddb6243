import numpy as np

from tests.support.reconstructed_room import create_camera
from tests.support.viewer_state import create_state
from viewer.controllers.navigation import CAMERA_HEADROOM_METERS, compute_overview
from viewer.viewport.projection import create_view_projection

CENTER = np.array([2.5, 2.0, 1.0])


def test_compute_overview_ignores_the_directions_of_cameras_that_surround_an_object(qapp):
    expected_rotation = compute_overview(create_state([])).rotation
    for offsets in ([(1, 0, 0), (-1, 0, 0)], [(0, 1, 0), (0, -1, 0)]):
        state = create_state([create_camera(CENTER + offset, CENTER) for offset in offsets])

        assert np.allclose(compute_overview(state).rotation, expected_rotation)


def test_compute_overview_leaves_room_above_the_highest_camera(qapp):
    camera = create_camera((2.0, 3.0, 5.0), CENTER)
    state = create_state([camera])
    state.viewport.set_orbit_camera(compute_overview(state))

    label_position = camera.position + CAMERA_HEADROOM_METERS * state.scene.room_frame.up

    assert create_view_projection(state, 480, 300).project_points(label_position)[1] > 0
