import numpy as np

from tests.support.window_driver import RIGHT_BUTTON, wait_until
from viewer.platform.theme import ERROR_COLOR, REFERENCE_COLOR


def test_frame_strip_selects_typed_frames_and_marks_their_roles(driver):
    state = driver.state
    driver.select_tab("Frames")
    driver.type_text("Frame number", " 07 ")
    driver.trigger_action("toggle_reference")
    driver.type_text("Frame number", 12)
    driver.trigger_action("exclude_frame")
    driver.wait_until_idle()
    slider = driver.find_widget("Frame slider")
    assert slider.marks == {7: REFERENCE_COLOR, 12: ERROR_COLOR}
    assert state.scene.decoded_frame.value.frame_id == 12
    assert not wait_until(lambda: state.scene.thumbnails.value.get(12)).isNull()

    slider.setFocus()
    driver.press_keys("Left")
    assert driver.find_widget("Frame number").text() == "11"
    driver.type_text("Frame number", "abc")
    assert driver.find_widget("Frame number").text() == "11"
    driver.type_text("Frame number", 9999)
    assert state.selection.frame_id.value == max(driver.scene.frame_ids)
    assert "no usable frame 9999" in driver.window.statusBar().currentMessage()


def test_frame_page_brush_removes_pixels_from_previews(driver):
    state = driver.state
    driver.select_option("References", "Exactly these")
    driver.type_text("Reference frames", "3")
    driver.select_tab("Scan frame")
    driver.click_row("Frames", 3)
    driver.trigger_action("add_frame_camera")
    driver.select_tab("Scan frame")

    def get_center_row_mask():
        driver.wait_until_idle()
        mask = state.results.previews.value[state.selection.active_camera.id].partial_view.measured_mask
        height, width = mask.shape
        return mask[height // 2, width // 4 : -width // 4]

    initial_mask = get_center_row_mask()
    assert initial_mask.mean() > 0.9  # Flying pixels and speckles are not measured.
    driver.trigger_action("toggle_brush")
    image_view = driver.find_widget("Scan frame")
    rect = image_view.get_image_rect()
    start, end = (np.array([rect.left() + u * rect.width(), rect.center().y()]) for u in (0.2, 0.8))
    driver.drag(image_view, start, end)
    assert not get_center_row_mask().any()
    driver.drag(image_view, start, end, RIGHT_BUTTON)
    assert not driver.project.frame_masks
    np.testing.assert_array_equal(get_center_row_mask(), initial_mask)


def test_selected_frame_has_a_frustum_only_while_the_frame_strip_is_visible(driver):
    initial_image = driver.capture_canvas()
    driver.select_tab("Frames")
    driver.click_row("Frames", 2)
    driver.wait_until_idle()
    assert (driver.capture_canvas() != initial_image).any()

    driver.select_tab("Results")

    assert (driver.capture_canvas() == initial_image).all()
