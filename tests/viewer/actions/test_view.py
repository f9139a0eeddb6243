import pytest


def test_themes_change_the_window_color_and_fit_a_small_screen(driver):
    for action_id, is_light in (("use_light_theme", True), ("use_dark_theme", False)):
        driver.trigger_action(action_id)
        assert (driver.window.grab().toImage().pixelColor(100, 500).lightness() > 200) == is_light

    assert driver.window.minimumSizeHint().width() <= 1200
    assert driver.window.minimumSizeHint().height() <= 600
    assert driver.viewport.width() > 700


def test_up_axis_change_keeps_the_view_upright_and_is_undoable(driver):
    driver.select_tab("Display")

    driver.select_option("Up axis", "-Y")
    assert driver.state.scene.room_frame.up == pytest.approx((0, -1, 0))
    assert driver.state.viewport.orbit_camera.value.rotation[1, 1] > 0.5

    driver.trigger_action("undo")
    assert driver.state.scene.room_frame.up == pytest.approx((0, 0, 1))
