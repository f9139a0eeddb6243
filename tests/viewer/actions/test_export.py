import time
from itertools import count

from numpy.testing import assert_array_equal
from PIL import Image

from core.progress import ProgressEvent


def list_color_files(directory):
    return sorted(path.name for path in (directory / "color").iterdir())


def test_export_views_skips_stale_cameras_and_confirms_replacement(driver, tmp_path):
    driver.complete_views()
    driver.type_text("X", 1.6)
    (current_result,) = driver.state.results.current_results
    driver.trigger_action("export_views")
    driver.type_text("Output directory", tmp_path / "views")
    driver.wait_until_idle()
    assert list_color_files(tmp_path / "views") == ["0.png"]
    assert_array_equal(Image.open(tmp_path / "views/color/0.png"), current_result.completed.color)

    driver.trigger_action("undo")
    driver.trigger_action("export_views")
    driver.type_text("Output directory", driver.project.scene_path / "views")
    assert "inside the scan" in driver.get_label_text()
    driver.type_text("Output directory", tmp_path / "views")
    driver.click("Replace")
    driver.wait_until_idle()
    assert list_color_files(tmp_path / "views") == ["0.png", "1.png"]


def test_export_selection_writes_only_the_selection_and_remembers_formats(driver, tmp_path):
    driver.complete_views()
    driver.click_row("Cameras", 1)
    driver.find_widget("X").setFocus()
    driver.press_keys("Ctrl+Shift+E")
    driver.click("Point cloud")
    driver.type_text("Output directory", tmp_path / "views")
    driver.wait_until_idle()
    assert list_color_files(tmp_path / "views") == ["0.png"]
    assert_array_equal(
        Image.open(tmp_path / "views/color/0.png"), driver.state.results.current_results[1].completed.color
    )
    driver.find_widget("X").setFocus()
    driver.press_keys("Ctrl+E")
    assert driver.find_widget("Point cloud").isChecked()


def test_quit_confirms_before_aborting_an_export(driver, tmp_path):
    jobs = driver.window.jobs
    jobs.start_export(
        jobs.write_worker, tmp_path / "endless", (time.sleep(0.01) or ProgressEvent(0.5) for _ in count())
    )
    driver.press_keys("Ctrl+Q")
    assert "endless" in driver.wait_for_dialog().text()
    driver.click("Abort")
    assert not driver.window.isVisible()
