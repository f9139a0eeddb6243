"""File and directory choosers."""

from collections.abc import Callable, Collection
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from viewer.dialogs.message_boxes import request_choice

type PathHandler = Callable[[Path], object]


def request_open_path(
    parent: QWidget, title: str, on_accept: PathHandler, name_filter: str = "", start_path: Path | None = None
) -> None:
    dialog = _create_dialog(parent, title, on_accept, start_path, name_filter)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.open()


def request_directory(
    parent: QWidget, title: str, on_accept: PathHandler, start_path: Path | None = None
) -> None:
    dialog = _create_dialog(parent, title, on_accept, start_path)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def request_save_path(
    parent: QWidget,
    title: str,
    on_accept: PathHandler,
    default_path: Path,
    name_filter: str,
    other_suffixes: Collection[str] = (),
) -> None:
    """Append the suffix of `default_path` to a name that has neither it nor one of `other_suffixes`."""

    def confirm_final_path(typed_path: Path) -> None:
        # QFileDialog.setDefaultSuffix is unsafe: GTK confirms the typed name before Qt appends to it.
        final_path = typed_path.with_name(typed_path.name + default_path.suffix)
        if typed_path.suffix.lower() in (default_path.suffix.lower(), *other_suffixes):
            on_accept(typed_path)
        elif final_path.exists():
            request_choice(
                parent, "Replace this file?", str(final_path), {"Replace": lambda: on_accept(final_path)}
            )
        else:
            on_accept(final_path)

    dialog = _create_dialog(parent, title, confirm_final_path, default_path, name_filter)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.open()


def _create_dialog(
    parent: QWidget, title: str, on_accept: PathHandler, start_path: Path | None, name_filter: str = ""
) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(start_path or ""), name_filter)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.accepted.connect(lambda: on_accept(Path(dialog.selectedFiles()[0])))
    return dialog
