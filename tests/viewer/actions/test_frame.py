import numpy as np


def toggle_references(driver, *frame_ids):
    for frame_id in frame_ids:
        driver.state.selection.select_frame(frame_id)
        driver.trigger_action("toggle_reference")


def test_toggle_reference_uses_and_displays_exactly_the_chosen_frames(driver):
    toggle_references(driver, 15, 3, 8)
    driver.wait_until_idle()
    assert set(driver.state.results.reference_ids.value) == {3, 8, 15}
    assert set(np.unique(driver.state.scene.displayed_point_cloud.fine.frame_ids)) == {3, 8, 15}

    toggle_references(driver, 15, 3, 8)
    driver.wait_until_idle()
    assert driver.project.settings.references == "coverage"
    assert driver.state.scene.displayed_point_cloud is driver.state.scene.loaded.value.point_cloud


def test_add_test_camera_confirms_before_holding_out_a_chosen_reference(driver):
    toggle_references(driver, 3, 15)
    driver.trigger_action("add_test_camera")
    driver.click("Cancel")
    assert len(driver.project.cameras) == 2

    driver.trigger_action("add_test_camera")
    driver.click("Keep as reference")
    assert driver.project.effective_settings.references == (3, 15)
    driver.trigger_action("undo")

    driver.trigger_action("add_test_camera")
    driver.click("Remove from references")
    assert driver.project.settings.references == (3,)
    assert 15 in driver.project.held_out_frame_ids


def test_toggle_reference_refuses_a_held_out_frame(driver):
    driver.state.selection.select_frame(15)
    driver.trigger_action("add_test_camera")
    toggle_references(driver, 15)
    assert driver.project.settings.references == "coverage"
    assert "held out" in driver.window.statusBar().currentMessage()


def test_exclude_frame_reports_the_remaining_references(driver):
    toggle_references(driver, 3, 15)
    driver.trigger_action("exclude_frame")
    assert driver.project.settings.excluded == {15}
    assert driver.window.statusBar().currentMessage() == "Using exactly 1 reference: 3."
