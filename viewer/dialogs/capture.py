"""The size of a capture of the 3D view."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QDialogButtonBox, QWidget

from viewer.dialogs.form import FormDialog, create_number_input
from viewer.widgets.layouts import create_input_grid, create_label

SIDE_LIMITS = 64, 8192  # OpenGL drivers commonly limit textures to 8192 pixels.
DESCRIPTION = (
    "Renders the 3D view with its frusta and without handles. The vertical field of view is preserved."
)


@dataclass(frozen=True)
class CaptureSize:
    width: int = 1920
    height: int = 1080


type SizeHandler = Callable[[CaptureSize], object]


class CaptureDialog(FormDialog):
    def __init__(
        self, parent: QWidget, size: CaptureSize, on_save: SizeHandler, on_copy: SizeHandler
    ) -> None:
        super().__init__(parent, "Capture 3D view", "Save…")
        size_inputs = [
            create_number_input(name, SIDE_LIMITS, 0, side, " px")
            for name, side in (("Width", size.width), ("Height", size.height))
        ]

        def submit_size(handle_size: SizeHandler) -> None:
            handle_size(CaptureSize(*(int(size_input.value()) for size_input in size_inputs)))

        copy_button = self.button_box.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        copy_button.setAutoDefault(False)
        copy_button.clicked.connect(self.reject)
        copy_button.clicked.connect(lambda: submit_size(on_copy))
        self.accepted.connect(lambda: submit_size(on_save))
        self.set_content(create_label(DESCRIPTION, wrap=True), create_input_grid(size_inputs))
        size_inputs[0].selectAll()
