"""The open scan's name, frame count and warnings."""

from textwrap import shorten

from PySide6.QtWidgets import QPlainTextEdit, QToolButton, QWidget

from core.structures.scene import Scene
from viewer.dialogs.form import FormDialog
from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.widgets.formatting import escape_tooltip, format_count
from viewer.widgets.inputs import set_accessible_name
from viewer.widgets.layouts import create_column, create_label, set_optional_text

MAX_WARNING_LENGTH = 110


class ScenePanel(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._scene_model = state.scene
        self._name_label, self._summary_label = (
            create_label("", "title", wrap=True),
            create_label("", "secondary", wrap=True),
        )
        self._warning_label = create_label("", "warning", wrap=True)
        self._details_button = QToolButton()
        self._details_button.setProperty("role", "outlined")
        self._details_button.clicked.connect(self._show_details)
        self.setLayout(
            create_column(self._name_label, self._summary_label, self._warning_label, self._details_button)
        )
        # Decoding thumbnails can reveal further unusable frames.
        subscribe_and_call(
            self._refresh_labels, state.scene.loaded, state.scene.warnings, state.scene.thumbnails
        )

    def _refresh_labels(self) -> None:
        scene, notes = self._scene_model.current.value, self._scene_model.warnings.value
        self._name_label.setText(scene.name if scene else "No scan")
        self._details_button.setVisible(bool(scene and (notes or scene.skipped_frames)))
        set_optional_text(
            self._warning_label, shorten(notes[0], MAX_WARNING_LENGTH, placeholder="…") if notes else ""
        )
        if scene is None:
            self._summary_label.setText("Open a scan, or drop one on this window.")
            return
        self._summary_label.setText(format_count(len(scene.frame_ids), "frame"))
        self._name_label.setToolTip(escape_tooltip(_format_source(scene)))
        counts = {"warning": len(notes), "skipped frame": len(scene.skipped_frames)}
        self._details_button.setText(
            ", ".join(format_count(count, noun) for noun, count in counts.items() if count) + "…"
        )

    def _show_details(self) -> None:
        scene = self._scene_model.require_loaded().scene
        skipped_lines = (
            f"Frame {frame_id} is skipped: {reason}"
            for frame_id, reason in sorted(scene.skipped_frames.items())
        )
        paragraphs = _format_source(scene), *self._scene_model.warnings.value, "\n".join(skipped_lines)
        text_view = set_accessible_name("Warnings", QPlainTextEdit(readOnly=True))
        text_view.setPlainText("\n\n".join(filter(None, paragraphs)))
        dialog = FormDialog(self.window(), "Scan details", "Close", can_cancel=False)
        dialog.set_content(text_view)
        dialog.resize(640, 400)
        dialog.open()


def _format_source(scene: Scene) -> str:
    values = {"": scene.path, "Format: ": scene.format_name, "Intrinsics from: ": scene.intrinsics_source}
    return "\n".join(f"{prefix}{value}" for prefix, value in values.items() if value)
