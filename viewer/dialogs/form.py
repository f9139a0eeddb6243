"""A dialog with a column of widgets above its buttons."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QDialog, QDialogButtonBox, QWidget

from viewer.widgets.inputs import NumberInput
from viewer.widgets.layouts import LayoutItem, create_column

Button = QDialogButtonBox.StandardButton


class FormDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, accept_text: str, can_cancel: bool = True) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(420)
        self.button_box = QDialogButtonBox(Button.Ok | Button.Cancel if can_cancel else Button.Ok)
        self.accept_button = self.button_box.button(Button.Ok)
        self.accept_button.setText(accept_text)
        self.button_box.accepted.connect(self.accept)
        self.button_box.rejected.connect(self.reject)

    def set_content(self, *items: LayoutItem) -> QBoxLayout:
        layout = create_column(*items, self.button_box, margin=16)
        layout.setSpacing(10)
        self.setLayout(layout)
        return layout


def create_number_input(
    name: str, limits: tuple[float, float], decimal_count: int, value: float, suffix: str = ""
) -> NumberInput:
    number_input = NumberInput(name, limits, decimal_count, suffix=suffix)
    number_input.set_value(value)
    return number_input
