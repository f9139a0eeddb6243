"""The output directory and formats of an export."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QPushButton, QWidget

from core.errors import InputError
from core.export.formats import EXPORT_FORMATS
from core.export.output_directory import ExportExistsError, check_output_directory
from core.structures.scene import Scene
from viewer.dialogs.file_dialogs import request_directory
from viewer.dialogs.form import FormDialog
from viewer.dialogs.message_boxes import request_choice
from viewer.widgets.inputs import set_accessible_name
from viewer.widgets.layouts import create_label, create_row, set_optional_text

BASE_FORMAT_TEXT = (
    "Color, depth, poses, intrinsics, masks and confidence are always written, in ScanNet's layout."
)


@dataclass(frozen=True)
class ExportChoice:
    output_directory: Path
    formats: tuple[str, ...]
    overwrite: bool = False


class ExportDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        scene: Scene,
        summary: str,
        default_directory: Path,
        default_formats: Collection[str],
        on_accept: Callable[[ExportChoice], object],
    ) -> None:
        super().__init__(parent, "Export", "Export")
        self._scene, self._on_accept = scene, on_accept
        self._directory_input = set_accessible_name("Output directory", QLineEdit(str(default_directory)))
        self._directory_input.selectAll()
        browse_button = QPushButton("Browse…", autoDefault=False)
        browse_button.clicked.connect(
            lambda: request_directory(
                self, "Export into", self._set_parent_directory, default_directory.parent
            )
        )
        self._error_label = create_label("", "warning", wrap=True)
        self._error_label.hide()
        self._format_boxes: dict[str, QCheckBox] = {}
        format_grid = QGridLayout()
        for row_index, (name, export_format) in enumerate(EXPORT_FORMATS.items()):
            self._format_boxes[name] = QCheckBox(export_format.label)
            self._format_boxes[name].setChecked(name in default_formats)
            format_grid.addWidget(self._format_boxes[name], row_index, 0)
            format_grid.addWidget(create_label(export_format.description, "secondary"), row_index, 1)
        self.set_content(
            create_label(summary, wrap=True),
            create_label("Output directory", "heading"),
            create_row(self._directory_input, browse_button),
            self._error_label,
            create_label(BASE_FORMAT_TEXT, "secondary", wrap=True),
            create_label("Additional formats", "heading"),
            format_grid,
        )

    def accept(self) -> None:
        directory = Path(self._directory_input.text().strip())
        try:
            directory = directory.expanduser().absolute()
            check_output_directory(directory, self._scene)
        except ExportExistsError:
            choices = {"Replace": lambda: self._accept_choice(directory, overwrite=True)}
            request_choice(self, "Replace the existing export?", str(directory), choices)
        except (InputError, RuntimeError) as error:  # `expanduser` raises RuntimeError for an unknown user.
            set_optional_text(self._error_label, str(error))
        else:
            self._accept_choice(directory, overwrite=False)

    def _set_parent_directory(self, parent_directory: Path) -> None:
        name = Path(self._directory_input.text()).name or "views"
        self._directory_input.setText(str(parent_directory / name))

    def _accept_choice(self, directory: Path, overwrite: bool) -> None:
        formats = tuple(name for name, check_box in self._format_boxes.items() if check_box.isChecked())
        super().accept()
        self._on_accept(ExportChoice(directory, formats, overwrite))
