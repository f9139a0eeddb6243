"""Error messages and confirmations."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from core.models.pretrained_weights import PretrainedModel


def show_error(parent: QWidget, text: str) -> None:
    """Show `text`, unless it is already showing."""
    if not any(box.text() == text and box.isVisible() for box in parent.findChildren(QMessageBox)):
        _create_message_box(parent, QMessageBox.Icon.Warning, text).open()


def request_choice(
    parent: QWidget,
    title: str,
    text: str,
    choices: Mapping[str, Callable[[], object]],
    cancel_text: str = "Cancel",
) -> None:
    """`choices` maps button texts to callbacks; the first is the default. Canceling calls nothing."""
    box = _create_message_box(parent, QMessageBox.Icon.NoIcon, f"{title}\n\n{text}")
    buttons = [box.addButton(button_text, QMessageBox.ButtonRole.AcceptRole) for button_text in choices]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(box.addButton(cancel_text, QMessageBox.ButtonRole.RejectRole))

    def invoke_choice() -> None:
        if callback := choices.get(box.clickedButton().text()):
            callback()

    box.finished.connect(invoke_choice)
    box.open()


def confirm_download(parent: QWidget, model: PretrainedModel | None, on_accept: Callable[[], object]) -> None:
    """Call `on_accept` immediately if `model` needs no download, or else after the user confirms it."""
    if model and model.get_download_size():
        text = f"It comes from huggingface.co/{model.repository}, and is cached for later use."
        request_choice(parent, f"Download {model.describe_download()}?", text, {"Download": on_accept})
    else:
        on_accept()


def _create_message_box(parent: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("PerspectiveNet")
    box.setIcon(icon)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box
