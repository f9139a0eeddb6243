import numpy as np
from numpy.testing import assert_array_equal

from core.structures.point_cloud import INPAINTED_VIEW_ID
from tests.support.window_driver import convert_to_array
from viewer.models.viewport import Page


def convert_uv_to_pixel(image_view, u, v):
    rect = image_view.get_image_rect()
    return np.array([rect.left() + u * rect.width(), rect.top() + v * rect.height()])


def test_result_page_shows_stages_layers_a_wipe_and_pixel_values(driver):
    state = driver.state
    driver.complete_views()
    strip = driver.find_widget("Results")
    driver.double_click(strip.viewport(), strip.visualRect(strip.model().index(1, 0)).center())
    assert state.viewport.page.value is Page.RESULT
    assert state.selection.active_camera.name == "Shelves"
    image_view, view = driver.find_widget("Result"), state.results.get_view(state.selection.active_camera)

    def capture_page():
        driver.wait_until_idle()
        return convert_to_array(image_view.grab().toImage())

    images = [capture_page()]
    for layer_name in ("Depth", "Confidence", "Inpainted", "Inconsistency"):
        driver.select_option("Layer", layer_name)
        images.append(capture_page())
    assert len({image.tobytes() for image in images[:4]}) == 4
    assert "before optimization" in driver.get_label_text()

    driver.select_option("Layer", "Color")
    driver.select_option("Stage", "Partial")
    partial_image, wipe_pixel = capture_page(), convert_uv_to_pixel(image_view, 0.25, 0.5)
    driver.select_option("Stage", "Completed")
    driver.select_option("Wipe", "Wipe: partial")
    driver.drag(image_view, convert_uv_to_pixel(image_view, 0.5, 0.5), wipe_pixel)
    left, right = np.s_[40:, : round(wipe_pixel[0]) - 12], np.s_[40:, round(wipe_pixel[0]) + 12 :]
    assert_array_equal(capture_page()[left], partial_image[left])
    assert_array_equal(capture_page()[right], images[0][right])

    cursor = convert_uv_to_pixel(image_view, 120.5 / 160, 30.5 / 120)
    driver.scroll(image_view, cursor, 4)
    driver.move_mouse(image_view, cursor + 1)
    assert image_view.get_image_rect().height() > 2 * image_view.height()
    assert driver.find_widget("Readout").text().startswith("(120, 30)")
    assert f"{view.depth[30, 120]:.3f} m" in driver.find_widget("Readout").text()

    driver.select_tab("3D view")
    canvas = driver.capture_canvas()
    driver.trigger_action("toggle_completed_points")
    driver.wait_until_idle()
    assert INPAINTED_VIEW_ID in state.results.completed_point_cloud.value.frame_ids
    assert (driver.capture_canvas() != canvas).any()


def test_result_page_brush_refills_only_the_masked_pixels_of_a_locked_view(driver):
    selection, results = driver.state.selection, driver.state.results
    driver.select_option("Preset", "Draft")
    driver.complete_views()
    driver.trigger_action("lock_results")
    before = results.get_view(selection.active_camera)
    assert driver.viewport.overlay.gizmo is None
    assert not driver.find_widget("X").isEnabled()
    driver.complete_views()
    assert results.get_view(selection.active_camera) is before

    driver.select_tab("Result")
    driver.trigger_action("toggle_brush")
    image_view = driver.find_widget("Result")
    stroke = convert_uv_to_pixel(image_view, 0.3, 0.6), convert_uv_to_pixel(image_view, 0.7, 0.6)
    driver.drag(image_view, *stroke)
    driver.trigger_action("clear_mask")
    assert selection.active_camera.refill_mask is None
    driver.drag(image_view, *stroke)
    mask = selection.active_camera.refill_mask
    assert mask[72, 50:110].all()
    assert mask.mean() < 0.1

    driver.complete_views()
    after = results.get_view(selection.active_camera)
    assert_array_equal(after.color[~mask], before.color[~mask])
    assert (after.color[mask] != before.color[mask]).any()
    assert selection.active_camera.refill_mask is None


def test_result_metrics_state_whether_the_frame_was_held_out(driver):
    results = driver.state.results
    driver.press_keys("Ctrl+A")
    driver.trigger_action("delete_cameras")
    driver.select_tab("Frames")
    driver.click_row("Frames", 3)
    driver.trigger_action("add_frame_camera")
    driver.type_text("Height", 120)
    driver.type_text("Width", 160)
    driver.complete_views()
    (included,) = results.ground_truths.value.values()
    assert included.metrics["psnr"] > 25
    assert "(not held out)" in driver.get_label_text()

    driver.trigger_action("hold_out_frame")
    assert not results.current_results
    driver.complete_views()

    (held_out,) = results.ground_truths.value.values()
    assert 12 < held_out.metrics["psnr"] < included.metrics["psnr"]
    assert f"PSNR {held_out.metrics['psnr']:.1f} dB" in driver.get_label_text()
    assert f"<1.25 cm: {held_out.metrics['delta1']:.0%} (held out)" in driver.get_label_text()
