"""Pixel tests of the rendering, on a viewport without a main window."""

from dataclasses import replace
from threading import Event
from unittest.mock import Mock

import numpy as np
import pytest
from PySide6.QtTest import QTest

from core.geometry.camera import Camera
from core.geometry.transforms import compose_pose
from core.project.model import CameraPath
from tests.support.reconstructed_room import create_camera
from tests.support.viewer_state import create_state, set_uniform_preview
from tests.support.window_driver import (
    TIMEOUT_SECONDS,
    capture_canvas,
    convert_to_array,
    process_events,
    wait_until,
)
from viewer.controllers.navigation import compute_axis_view
from viewer.models.display import PointColorMode
from viewer.viewport import point_cloud_renderer
from viewer.viewport.picking import pick_camera, pick_point
from viewer.viewport.projection import ViewProjection, create_view_projection
from viewer.viewport.scene_renderer import SceneRenderer
from viewer.viewport.widget import Viewport

FLOOR_POINT = np.array([3.9, 1.7, 0])


@pytest.fixture
def state(qapp):
    return create_state(
        [create_camera((3.9, 1.7, 1.0), (3.9, 1.8, 2.0)), create_camera((1.4, 0.9, 1.35), (3.3, 3.7, 0.85))]
    )


@pytest.fixture
def viewport(state, qtbot):
    viewport = Viewport(state)
    qtbot.addWidget(viewport)
    viewport.resize(480, 300)
    viewport.show()
    assert QTest.qWaitForWindowExposed(viewport)
    return viewport


def count_preview_pixels(image: np.ndarray) -> int:
    return int((image == (255, 0, 255)).all(axis=2).sum())


def test_canvas_reflects_each_display_setting(viewport, state):
    set_uniform_preview(state, state.project.cameras[0])
    state.results.set_reference_ids((3, 9))
    changes = {
        "use_shading": False,
        "point_size": 0.3,
        "color_mode": PointColorMode.HEIGHT,
        "frustum_size": 2.0,
        "show_unselected_frusta": False,
        "show_frustum_images": False,
        "show_height_lines": False,
        "show_reference_frusta": False,
        "show_trajectory": False,
        "show_grid": False,
        "cull_back_faces": False,
    }
    images = [capture_canvas(viewport)]
    for field_name, value in changes.items():
        state.viewport.update_display(**{field_name: value})
        images.append(capture_canvas(viewport))
        assert (images[-1] != images[-2]).any(), field_name


def test_frustum_image_is_hidden_behind_the_floor(viewport, state):
    state.viewport.set_orbit_camera(compute_axis_view(state, np.array([0, 0, -1])))
    camera = state.project.cameras[0]
    set_uniform_preview(state, camera)
    assert count_preview_pixels(capture_canvas(viewport)) > 100

    state.project.edit_cameras("Move", [camera.with_camera(create_camera((3.9, 1.7, -1.0), (3.9, 1.8, 0)))])

    assert count_preview_pixels(capture_canvas(viewport)) == 0


def test_frustum_edges_fade_behind_the_floor(viewport, state):
    state.viewport.set_orbit_camera(compute_axis_view(state, np.array([0, 0, -1])))
    state.viewport.update_display(show_unselected_frusta=False, show_height_lines=False)
    camera, contrasts = state.project.cameras[0], []
    state.selection.select_cameras(())
    background = capture_canvas(viewport).astype(int)
    state.selection.select_cameras([camera.id])
    for height in (1.0, -1.0):
        state.project.edit_cameras(
            "Move", [camera.with_camera(create_camera((3.9, 1.7, height), (3.9, 1.8, height + 1)))]
        )
        contrasts.append(np.abs(capture_canvas(viewport) - background).sum())

    assert 0.3 < contrasts[1] / contrasts[0] < 0.7


@pytest.mark.parametrize(
    "height, selected_ids, expected_id", [(1.0, [], 1), (-1.0, [], None), (-1.0, [1], 1)]
)
def test_pick_camera_skips_occluded_cameras_unless_selected(state, height, selected_ids, expected_id):
    camera = create_camera((3.9, 1.7, height), (3.9, 1.8, height + 1))
    state.project.edit_cameras("Move", [state.project.cameras[0].with_camera(camera)])
    state.selection.select_cameras(selected_ids)
    state.viewport.set_orbit_camera(compute_axis_view(state, np.array([0, 0, -1])))
    projection = create_view_projection(state, 480, 300)

    picked_camera = pick_camera(state, projection, projection.project_points(camera.position))

    assert (picked_camera and picked_camera.id) == expected_id


def test_clipping_box_hides_points_from_drawing_and_picking(viewport, state):
    state.viewport.set_orbit_camera(compute_axis_view(state, np.array([0, 0, -1])))
    state.viewport.update_display(show_unselected_frusta=False, show_grid=False, show_trajectory=False)
    state.selection.select_cameras(())
    pixel = viewport.overlay.projection.project_points(FLOOR_POINT)
    x, y = pixel.astype(int)
    assert viewport.pick_point(pixel) == pytest.approx(FLOOR_POINT, abs=0.05)

    state.viewport.update_display(clipping_intervals=((0, 1), (0, 1), (0.3, 1)))

    image = capture_canvas(viewport)
    assert viewport.pick_point(pixel) is None
    assert image[y, x].tolist() == image[0, 0].tolist()


def test_canvas_reuses_the_point_cloud_pass_when_a_camera_moves(viewport, state, monkeypatch):
    before, render_calls = capture_canvas(viewport), []
    monkeypatch.setattr(
        SceneRenderer, "_render_scene", lambda *arguments, **_: render_calls.append(arguments)
    )

    state.project.edit_cameras(
        "Move", [state.project.cameras[0].with_camera(create_camera((2, 2, 1), (3, 3, 1)))]
    )

    assert (capture_canvas(viewport) != before).any()
    assert not render_calls


def test_canvas_shows_the_newest_viewpoint_after_a_blocked_render(viewport, state, monkeypatch):
    """The event loop runs while the render thread is blocked, and the intermediate viewpoints are skipped."""
    capture_canvas(viewport)
    release_event, scene_passes, render_scene = Event(), [], SceneRenderer._render_scene

    def render_blocking(renderer, scene_pass):
        scene_passes.append(scene_pass)
        release_event.wait(TIMEOUT_SECONDS)
        render_scene(renderer, scene_pass)

    monkeypatch.setattr(SceneRenderer, "_render_scene", render_blocking)
    monkeypatch.setattr(viewport.canvas, "_is_full_render_slow", True)
    viewport.canvas.invalidate_scene()
    wait_until(lambda: scene_passes)
    for _ in range(5):
        state.viewport.set_orbit_camera(
            state.viewport.orbit_camera.value.orbit_pivot(state.scene.room_frame, 10, 0)
        )
        process_events()
    release_event.set()
    capture_canvas(viewport)

    expected_key = viewport.overlay.projection.key
    assert scene_passes[0].cancel_event.is_set()
    assert {scene_pass.view.projection.key for scene_pass in scene_passes[1:]} == {expected_key}
    assert not scene_passes[-1].is_coarse
    assert viewport.canvas.displayed_projection.key == expected_key


def test_canvas_draws_the_same_image_in_batches(viewport, monkeypatch):
    expected = capture_canvas(viewport)
    monkeypatch.setattr(point_cloud_renderer, "BATCH_POINT_COUNT", 4001)

    viewport.canvas.invalidate_scene()

    assert np.array_equal(capture_canvas(viewport), expected)


def test_canvas_raises_a_render_error_on_the_gui_thread_and_recovers(viewport, monkeypatch, qtbot):
    expected = capture_canvas(viewport)

    with qtbot.captureExceptions() as exceptions, monkeypatch.context() as patch:
        patch.setattr(SceneRenderer, "_draw_points", Mock(side_effect=MemoryError))
        viewport.canvas.invalidate_scene()
        wait_until(lambda: exceptions)
    viewport.canvas.invalidate_scene()

    assert exceptions[0][0] is MemoryError
    assert np.array_equal(capture_canvas(viewport), expected)


@pytest.mark.filterwarnings("error")
def test_pick_point_returns_none_for_a_ray_parallel_to_the_clipping_box(state):
    state.viewport.update_display(clipping_intervals=((0.4, 0.6),) * 3)
    camera = create_view_projection(state, 480, 300).camera
    rotation = state.scene.room_frame.axes.T + 1e-25
    projection = ViewProjection(Camera(camera.intrinsics, compose_pose(rotation, np.full(3, -50.0))), True)

    assert pick_point(state, projection, np.array([240, 150])) is None


def test_canvas_renders_no_frames_behind_the_playback_view(viewport, state):
    camera = state.project.cameras[0]
    set_uniform_preview(state, camera)
    state.project.edit("Add path", replace(state.project.current.value, paths=(CameraPath("Path", (1, 2)),)))
    state.viewport.seek(0.2)
    state.results.set_playback_view(state.results.get_view(camera))
    covered_image = capture_canvas(viewport)

    state.viewport.seek(0.8)
    assert np.array_equal(capture_canvas(viewport), covered_image)

    state.results.set_playback_view(None)
    assert (capture_canvas(viewport) != covered_image).any()


def test_canvas_draws_after_a_resize(viewport, state):
    expected = capture_canvas(viewport)
    viewport.resize(700, 420)
    capture_canvas(viewport)
    viewport.resize(480, 300)

    assert np.array_equal(capture_canvas(viewport), expected)


@pytest.mark.parametrize("is_orthographic", [False, True])
def test_start_capture_scales_the_view_with_its_frusta(viewport, state, is_orthographic):
    state.viewport.set_orbit_camera(
        replace(state.viewport.orbit_camera.value, is_orthographic=is_orthographic)
    )
    state.viewport.update_display(show_camera_names=False, frustum_size=2.0)
    set_uniform_preview(state, state.project.cameras[0])
    on_screen = capture_canvas(viewport)

    capture = convert_to_array(viewport.start_capture(1440, 900)())

    assert capture.shape == (900, 1440, 3)
    assert np.median(np.abs(capture[1::3, 1::3].astype(int) - on_screen)) < 3
    assert count_preview_pixels(capture) / count_preview_pixels(on_screen) == pytest.approx(9, rel=0.25)
    assert np.array_equal(capture_canvas(viewport), on_screen)
