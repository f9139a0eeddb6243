import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support.window_driver import RIGHT_BUTTON, wait_until
from viewer.viewport.axes_indicator import AxisTip, project_axis_tips
from viewer.viewport.clipping_box import BoxFace, get_clipping_box

FLOOR_POINTS = np.array([[3.9, 1.7, 0], [1.2, 2.3, 0]])
EMPTY_PIXEL = np.array([15, 100])
DRAG_OFFSET = np.array([30, -20])


def test_viewport_orbits_pans_zooms_and_moves_the_pivot(driver):
    orbit_camera, viewport, point = driver.state.viewport.orbit_camera, driver.viewport, FLOOR_POINTS[0]
    driver.press_keys("Esc")
    initial_camera = orbit_camera.value
    driver.drag(viewport, EMPTY_PIXEL, EMPTY_PIXEL + np.array([40, 30]))
    assert_allclose(orbit_camera.value.pivot, initial_camera.pivot)
    assert np.linalg.norm(orbit_camera.value.position - initial_camera.position) > 0.5

    pixel = driver.project_to_viewport(point)
    driver.drag(viewport, pixel, pixel + DRAG_OFFSET, RIGHT_BUTTON)
    assert_allclose(driver.project_to_viewport(point), pixel + DRAG_OFFSET, atol=2)

    pixel, distance = driver.project_to_viewport(point), orbit_camera.value.distance
    driver.scroll(viewport, pixel, 3)
    assert orbit_camera.value.distance < 0.7 * distance
    assert_allclose(driver.project_to_viewport(point), pixel, atol=3)

    driver.double_click(viewport, pixel)
    assert_allclose(orbit_camera.value.pivot, point, atol=0.1)
    driver.press_keys("Home")
    assert_allclose(orbit_camera.value.world_from_camera, initial_camera.world_from_camera)
    assert not driver.state.is_modified


def test_axis_views_are_orthographic_until_orbited(driver):
    orbit_camera, point = driver.state.viewport.orbit_camera, FLOOR_POINTS[0]
    driver.trigger_action("show_top_view")
    pixel = driver.project_to_viewport(point)
    assert_allclose(driver.project_to_viewport(point + np.array([0, 0, 2])), pixel, atol=1e-3)
    driver.scroll(driver.viewport, pixel, 3)
    assert_allclose(driver.project_to_viewport(point), pixel, atol=3)

    driver.trigger_action("show_side_view")
    first_direction = orbit_camera.value.rotation[:, 2]
    driver.press_keys("3")
    assert orbit_camera.value.rotation[:, 2] @ first_direction == pytest.approx(0, abs=1e-6)
    assert driver.get_action("toggle_orthographic").isChecked()

    driver.drag(driver.viewport, EMPTY_PIXEL, EMPTY_PIXEL + np.array([40, 30]))
    assert not orbit_camera.value.is_orthographic
    assert not driver.get_action("toggle_orthographic").isChecked()

    driver.click(driver.viewport, project_axis_tips(driver.viewport.overlay.projection)[AxisTip(2, 1)])
    assert_allclose(orbit_camera.value.rotation[:, 2], (0, 0, -1), atol=1e-6)


def test_fly_navigation_moves_forward_while_the_key_is_held(driver):
    orbit_camera = driver.state.viewport.orbit_camera
    driver.trigger_action("show_side_view")
    start_camera = orbit_camera.value
    driver.click(driver.viewport, EMPTY_PIXEL)
    driver.activate_window()

    QTest.keyPress(driver.window.windowHandle(), Qt.Key.Key_W)
    wait_until(lambda: np.linalg.norm(orbit_camera.value.position - start_camera.position) > 0.2)
    QTest.keyRelease(driver.window.windowHandle(), Qt.Key.Key_W)

    translation = orbit_camera.value.position - start_camera.position
    assert_allclose(translation / np.linalg.norm(translation), start_camera.rotation[:, 2], atol=1e-6)
    assert not driver.state.viewport.is_dragging.value


def test_ruler_measures_between_two_clicks(driver):
    driver.trigger_action("show_top_view")
    driver.trigger_action("measure_distance")
    for pixel in (*driver.project_to_viewport(FLOOR_POINTS), EMPTY_PIXEL):
        driver.click(driver.viewport, pixel)

    assert_allclose(driver.viewport.overlay.ruler_points, FLOOR_POINTS, atol=0.05)
    driver.press_keys("Esc")
    assert not driver.viewport.overlay.ruler_points


def test_clipping_box_face_follows_the_cursor_and_its_slider(driver):
    face = BoxFace(2, is_lower=False)
    driver.trigger_action("show_side_view")
    driver.trigger_action("toggle_clipping_box")
    driver.select_tab("Display")

    def project_face() -> np.ndarray:
        return driver.project_to_viewport(get_clipping_box(driver.state).compute_face_center(face))

    driver.scroll(driver.viewport, None, -2)
    start_pixel = project_face()
    driver.drag(driver.viewport, start_pixel, start_pixel + np.array([10, 40]))
    assert_allclose(project_face(), start_pixel + np.array([0, 40]), atol=1.5)

    slider = driver.find_widget("Clip height")
    driver.click(slider, (slider.width() / 2, 9))
    assert get_clipping_box(driver.state).intervals[2] == pytest.approx((0, 0.5), abs=0.02)


def test_context_menu_acts_on_the_camera_under_the_cursor(driver):
    driver.click(
        driver.viewport, driver.project_to_viewport(driver.project.cameras[1].camera.position), RIGHT_BUTTON
    )
    driver.click_menu_item(wait_until(QApplication.activePopupWidget), driver.get_action("delete_cameras"))

    assert [camera.name for camera in driver.project.cameras] == ["Sofa"]
