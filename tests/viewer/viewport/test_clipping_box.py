import numpy as np
import pytest

from core.project.model import Project
from tests.support.viewer_state import create_state
from viewer.viewport.clipping_box import ClippingBox, get_clipping_box


def test_clipping_box_is_removed_when_another_scan_opens(qapp):
    state = create_state()
    state.viewport.update_display(clipping_intervals=((0.2, 0.8),) * 3)
    loaded = state.scene.loaded.value

    state.reset(loaded.scene, loaded.point_cloud, Project(), {}, None, is_saved=True)

    assert get_clipping_box(state) is None


def test_clipping_box_intersect_ray_returns_points_on_its_faces(qapp):
    box = ClippingBox(create_state().scene.room_frame, ((0.2, 0.8), (0.1, 0.9), (0.0, 0.6)))
    origin = np.array([-3.0, -2.0, 6.0])
    direction = box.compute_edges().mean(axis=(0, 1)) - origin

    for distance in box.intersect_ray(origin, direction):
        assert np.abs(box.box_from_world[:3] @ (*(origin + distance * direction), 1)).max() == pytest.approx(
            1
        )
