"""The manual, the list of shortcuts and the About box."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QImage, QKeySequence, QTextDocument
from PySide6.QtWidgets import QDialog, QGridLayout, QLayout, QListWidget, QTextBrowser, QWidget

import resources
from viewer.dialogs.form import FormDialog
from viewer.widgets.inputs import set_accessible_name
from viewer.widgets.layouts import create_label, create_row

MANUAL_DIRECTORIES = resources.DIRECTORY / "manual", resources.DIRECTORY.parent / "docs"  # Wheel, clone.
FIRST_PAGE_NAME = "window.md"
VIEWPORT_CONTROLS = {
    "Orbit": "Drag",
    "Look around": "Alt+drag",
    "Pan": "Right-drag or Shift+drag",
    "Zoom to cursor": "Scroll",
    "Set pivot": "Double-click",
    "Move": "W A S D",
    "Move down, up": "Q, E",
    "Move faster": "Shift",
    "Select camera": "Click",
    "Extend selection": "Ctrl+click",
    "Translate or rotate camera": "Drag it or its gizmo",
    "Snap": "Hold Ctrl",
}
IMAGE_CONTROLS = {"Zoom, pan": "Scroll, drag", "Fit": "Double-click", "Erase mask": "Right-drag"}


def show_shortcuts(parent: QWidget, actions: Iterable[QAction]) -> None:
    shortcuts = [
        (action.iconText(), action.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
        for action in actions
        if not action.shortcut().isEmpty()
    ]
    row_count = (len(shortcuts) + 1) // 2
    layout = create_row(
        _create_table({"3D view": VIEWPORT_CONTROLS, "Images": IMAGE_CONTROLS}),
        _create_table({"Keys": dict(shortcuts[:row_count])}),
        _create_table({"": dict(shortcuts[row_count:])}),
        margin=20,
    )
    layout.setSpacing(36)
    _create_modeless_dialog(parent, "Shortcuts", layout).show()


def show_manual(parent: QWidget) -> None:
    directory = next(filter(Path.is_dir, MANUAL_DIRECTORIES))
    paths = sorted(directory.glob("*.md"), key=lambda path: (path.name != FIRST_PAGE_NAME, path.name))
    page_list = set_accessible_name("Pages", QListWidget())
    page_list.setProperty("role", "plain")
    page_list.setFixedWidth(220)
    page_list.addItems([path.read_text("utf-8").partition("\n")[0].lstrip("# ") for path in paths])
    browser = set_accessible_name("Manual", _ManualBrowser(openExternalLinks=True))
    browser.document().setDocumentMargin(16)
    page_list.currentRowChanged.connect(
        lambda row_index: browser.setSource(QUrl.fromLocalFile(paths[row_index]))
    )
    page_list.setCurrentRow(0)
    dialog = _create_modeless_dialog(parent, "Manual", create_row(page_list, browser, margin=10))
    dialog.resize(1060, 720)
    dialog.show()


def show_about(parent: QWidget, version: str) -> None:
    dialog = FormDialog(parent, "About PerspectiveNet", "Close", can_cancel=False)
    dialog.set_content(
        create_label(f"PerspectiveNet {version}", "title"),
        create_label("Scene-consistent RGB-D view synthesis for indoor scans.", wrap=True),
        create_label("Based on Novotny, Graham and Reizenstein, NeurIPS 2019.", "secondary", wrap=True),
    )
    dialog.open()


class _ManualBrowser(QTextBrowser):
    def loadResource(self, resource_type: int, url: QUrl | str) -> object:
        """Omit images: QTextBrowser shows them unscaled."""
        if resource_type == QTextDocument.ResourceType.ImageResource.value:
            image = QImage(1, 1, QImage.Format.Format_ARGB32)
            image.fill(Qt.GlobalColor.transparent)
            return image
        return super().loadResource(resource_type, url)


def _create_modeless_dialog(parent: QWidget, title: str, layout: QLayout) -> QDialog:
    """Closes the previous dialog with this `title`."""
    if previous_dialog := parent.findChild(QDialog, title):
        previous_dialog.close()
    dialog = QDialog(parent)
    dialog.setObjectName(title)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(layout)
    return dialog


def _create_table(sections: Mapping[str, Mapping[str, str]]) -> QLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(6)
    for title, entries in sections.items():
        grid.addWidget(create_label(title, "title"), grid.rowCount(), 0, 1, 2)
        for operation, control in entries.items():
            row_index = grid.rowCount()
            grid.addWidget(create_label(operation), row_index, 0)
            grid.addWidget(create_label(control, "secondary"), row_index, 1)
    grid.setRowStretch(grid.rowCount(), 1)
    return grid
