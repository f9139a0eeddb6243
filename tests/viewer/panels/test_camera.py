import pytest

from core.planning.camera_editing import get_camera_parameters
from core.planning.visibility import BACKFACE_WARNING
from tests.support.window_driver import CTRL_MODIFIER, wait_until


def get_active_parameters(driver):
    return get_camera_parameters(driver.state.selection.active_camera.camera, driver.state.scene.room_frame)


def test_camera_panel_applies_valid_numbers_and_rejects_invalid_ones(driver):
    for name, value in {
        "Y": 1.25,
        "Roll": 12,
        "Pitch": -20,
        "Vertical FOV": 70,
        "cx": 60.5,
        "Height": 90,
    }.items():
        driver.type_text(name, value)
        assert get_active_parameters(driver)[name] == pytest.approx(value)

    project = driver.project
    driver.type_text("X", 2)
    driver.press_keys("Ctrl+Z")
    driver.type_text("fx", 0)
    assert driver.project is project
    assert driver.find_widget("fx").value() > 10

    driver.trigger_action("level_cameras")
    assert [get_active_parameters(driver)[name] for name in ("Roll", "Pitch")] == pytest.approx([0, -20])
    driver.type_text("Above floor", 0.9, press_enter=False)
    driver.trigger_action("level_cameras")
    assert [get_active_parameters(driver)[name] for name in ("Above floor", "Pitch")] == pytest.approx(
        [0.9, 0]
    )


def test_camera_panel_keeps_its_inputs_in_position_when_a_warning_appears(driver):
    y_input = driver.find_widget("Y")
    position = y_input.mapTo(driver.window, y_input.rect().topLeft())

    driver.type_text(y_input, -0.9)
    wait_until(lambda: BACKFACE_WARNING in driver.get_label_text())
    driver.click_row("Cameras", 1, CTRL_MODIFIER)

    assert "1 other selected camera" in driver.get_label_text()
    assert y_input.mapTo(driver.window, y_input.rect().topLeft()) == position


def test_camera_panel_forwards_window_shortcuts_from_a_focused_input(driver):
    driver.select_option("Preset", "Draft")
    driver.complete_views()
    driver.find_widget("X").setFocus()

    driver.press_keys("Ctrl+E")

    assert driver.active_window.windowTitle() == "Export"


def test_camera_panel_renames_a_duplicate_as_plain_text(driver):
    driver.press_keys("Ctrl+D")
    driver.press_keys("F2")
    driver.type_text(driver.window.focusWidget(), "Copy of L & <b>x")
    assert [camera.name for camera in driver.project.cameras] == ["Sofa", "Shelves", "Copy of L & <b>x"]

    driver.click_row("Cameras", 0, CTRL_MODIFIER)
    driver.press_keys("Del")
    assert [camera.name for camera in driver.project.cameras] == ["Shelves"]
