"""The size and layer of a video."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from core.export.video import VideoLayer
from core.geometry.validation import MAX_IMAGE_SIDE
from viewer.dialogs.form import FormDialog, create_number_input
from viewer.widgets.inputs import OptionComboBox
from viewer.widgets.layouts import create_input_grid, create_label


def request_video_settings(
    parent: QWidget,
    summary: str,
    size: tuple[int, int],
    layer: VideoLayer,
    on_accept: Callable[[tuple[int, int], VideoLayer], object],
) -> None:
    width_input = create_number_input("Width", (16, MAX_IMAGE_SIDE), 0, size[0])
    height_input = create_number_input("Height", (16, MAX_IMAGE_SIDE), 0, size[1])
    layer_input = OptionComboBox("Layer", {option: option.label for option in VideoLayer})
    layer_input.set_value(layer)
    dialog = FormDialog(parent, "Export video", "Export…")
    dialog.set_content(
        create_label(summary, wrap=True), create_input_grid((width_input, height_input, layer_input))
    )
    dialog.accepted.connect(
        lambda: on_accept((int(width_input.value()), int(height_input.value())), layer_input.get_value())
    )
    dialog.open()
