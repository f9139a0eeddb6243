import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.planning.camera_editing import get_camera_parameters
from tests.support.window_driver import CTRL_MODIFIER
from viewer.models.viewport import InteractionMode
from viewer.viewport.gizmo import GizmoHandle

HANDLE_PARAMETERS = {
    GizmoHandle.EAST: ["X"],
    GizmoHandle.NORTH: ["Y"],
    GizmoHandle.UP: ["Z", "Above floor"],
    GizmoHandle.YAW: ["Yaw"],
    GizmoHandle.PITCH: ["Pitch"],
    GizmoHandle.ROLL: ["Roll"],
}


@pytest.fixture(autouse=True)
def disable_auto_completion(driver):
    driver.get_action("toggle_auto_completion").trigger()


def get_active_parameters(driver):
    return get_camera_parameters(driver.state.selection.active_camera.camera, driver.state.scene.room_frame)


def drag_handle(driver, handle):
    """Drag along `handle`, from a pixel that no other handle overlaps."""
    gizmo, neighborhood = driver.viewport.overlay.gizmo, np.array([[0, 0], [3, 0], [-3, 0], [0, 3], [0, -3]])
    candidates = [
        (segment.mean(axis=0).round(), segment[1] - segment[0])
        for segment in gizmo.project_handle(handle)
        if all(gizmo.pick_handle(pixel) is handle for pixel in segment.mean(axis=0).round() + neighborhood)
    ]
    start_pixel, tangent = max(candidates, key=lambda candidate: np.linalg.norm(candidate[1]))
    driver.move_mouse(driver.viewport, start_pixel)
    assert driver.viewport.overlay.hovered_target is handle
    driver.drag(driver.viewport, start_pixel, start_pixel + 22 * tangent / np.linalg.norm(tangent))


@pytest.mark.parametrize("is_orthographic", [False, True])
def test_gizmo_handle_changes_only_its_parameter_in_one_undo_step(driver, is_orthographic):
    driver.press_keys("F")
    driver.drag(driver.viewport, (15, 100), (-90, 100))
    if is_orthographic:
        driver.press_keys("5")
    original_project, before = driver.project, get_active_parameters(driver)
    for handle, names in HANDLE_PARAMETERS.items():
        drag_handle(driver, handle)
        after = get_active_parameters(driver)
        assert [name for name in before if abs(after[name] - before[name]) > 1e-6] == names
        assert after[names[0]] > before[names[0]] + 0.05
        driver.press_keys("Ctrl+Z")
        assert driver.project is original_project


def test_gizmo_snaps_height_and_yaw(driver):
    driver.trigger_action("toggle_snapping")
    drag_handle(driver, GizmoHandle.UP)
    drag_handle(driver, GizmoHandle.YAW)

    parameters = get_active_parameters(driver)
    step_counts = np.array([parameters["Above floor"] / 0.1, parameters["Yaw"] / 15])
    assert_allclose(step_counts, step_counts.round(), atol=1e-6)


def test_gizmo_moves_every_selected_camera(driver):
    selection, cameras = driver.state.selection, driver.project.cameras
    start_positions = np.array([camera.camera.position for camera in cameras])
    driver.click(driver.viewport, driver.project_to_viewport(start_positions[1]))
    driver.click(driver.viewport, (15, 100))
    assert selection.camera_ids.value == (2,)
    driver.click(driver.viewport, driver.project_to_viewport(start_positions[0]), modifiers=CTRL_MODIFIER)
    assert selection.camera_ids.value == (2, 1)
    assert len(driver.find_widget("Cameras").selectedIndexes()) == 2

    drag_handle(driver, GizmoHandle.EAST)

    translations = [camera.camera.position for camera in driver.project.cameras] - start_positions
    assert translations[0, 0] > 0.1
    assert_allclose(translations[0], translations[1], atol=1e-9)


def test_navigation_moves_the_camera_that_is_looked_through(driver):
    viewport_model, before = driver.state.viewport, get_active_parameters(driver)
    orbit_camera = viewport_model.orbit_camera.value
    driver.trigger_action("look_through")

    driver.drag(driver.viewport, (300, 200), (360, 200))
    assert get_active_parameters(driver)["Yaw"] > before["Yaw"] + 5
    assert get_active_parameters(driver)["X"] == before["X"]
    driver.press_keys("E")
    assert get_active_parameters(driver)["Above floor"] > before["Above floor"]
    assert driver.state.project.undo_stack.count() == 2

    driver.press_keys("Esc")
    assert viewport_model.mode.value is InteractionMode.SELECT
    assert viewport_model.orbit_camera.value is orbit_camera
