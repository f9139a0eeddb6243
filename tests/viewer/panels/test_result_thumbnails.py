from PySide6.QtCore import QPoint

from tests.support.viewer_state import set_uniform_preview
from tests.support.window_driver import convert_to_array, wait_until
from viewer.models.viewport import Page
from viewer.panels import result_thumbnails


def test_result_grid_sorts_filters_and_selects_the_shown_cameras(driver):
    state = driver.state
    for camera, coverage in zip(driver.project.cameras, (0.9, 0.2), strict=True):
        set_uniform_preview(state, camera, coverage)
    driver.select_tab("Grid")
    grid_model = driver.find_widget("Result grid").list_model
    assert grid_model.keys == [1, 2]

    driver.select_option("Sort", "Sort by coverage")
    assert grid_model.keys == [2, 1]

    slider = driver.find_widget("Coverage")
    driver.click(slider, (0.6 * slider.width(), 9))
    assert grid_model.keys == [2]
    assert state.selection.camera_ids.value == (1,)

    driver.click("Select shown")
    assert state.selection.camera_ids.value == (2,)
    assert "1 of 2" in driver.get_label_text()


def test_result_grid_renders_images_beyond_the_budget_in_later_paint_events(driver, monkeypatch):
    monkeypatch.setattr(result_thumbnails, "RENDER_BUDGET_SECONDS", 0)
    for camera in driver.project.cameras:
        set_uniform_preview(driver.state, camera)
    driver.state.viewport.show_page(Page.GRID)
    grid = driver.window.findChild(result_thumbnails.ResultGridPage).thumbnails

    def count_images(pixmap) -> int:
        pixels = convert_to_array(pixmap.toImage())
        centers = [grid.visualRect(grid.list_model.index(row)).center() for row in range(2)]
        return sum(pixels[center.y(), center.x()].tolist() == [255, 0, 255] for center in centers)

    def capture_screen():
        top_left = grid.viewport().mapToGlobal(QPoint())
        return grid.screen().grabWindow(0, *top_left.toTuple(), *grid.viewport().size().toTuple())

    assert count_images(grid.viewport().grab()) == 1
    wait_until(lambda: count_images(capture_screen()) == 2)
