import imageio.v3 as iio
from numpy.testing import assert_array_equal
from PySide6.QtGui import QGuiApplication

from tests.support.window_driver import convert_to_array
from viewer.models.viewport import Layer
from viewer.presentation.layer_rendering import FIXED_SCALES


def test_save_image_and_copy_image_use_the_displayed_layer_or_frame(driver, tmp_path):
    driver.select_option("Preset", "Draft")
    driver.complete_views()
    view = driver.state.results.get_view(driver.state.selection.active_camera)

    driver.trigger_action("copy_image")
    assert_array_equal(convert_to_array(QGuiApplication.clipboard().image()), view.color)

    driver.select_option("Layer", "Confidence")
    driver.trigger_action("save_image")
    driver.enter_file_path(tmp_path / "confidence")
    driver.wait_until_idle()
    assert_array_equal(
        iio.imread(tmp_path / "confidence.png"), FIXED_SCALES[Layer.CONFIDENCE].map_values(view.confidence)
    )

    driver.select_tab("Scan frame")
    driver.click_row("Frames", 3)
    driver.wait_until_idle()
    driver.trigger_action("copy_image")
    assert_array_equal(
        convert_to_array(QGuiApplication.clipboard().image()), driver.scene.read_frame(3).color
    )


def test_capture_viewport_writes_the_typed_size_and_remembers_it(driver, tmp_path):
    driver.trigger_action("capture_viewport")
    driver.type_text("Width", 901, press_enter=False)
    driver.type_text("Height", 333)
    driver.enter_file_path(tmp_path / "capture.png")
    driver.wait_until_idle()
    assert iio.imread(tmp_path / "capture.png").shape == (333, 901, 3)

    driver.trigger_action("capture_viewport")
    driver.click("Copy")
    driver.wait_until_idle()
    assert QGuiApplication.clipboard().image().size().toTuple() == (901, 333)
