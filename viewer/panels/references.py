"""The reference selection mode, and the frames that it selects."""

import re
from collections.abc import Iterable

from PySide6.QtWidgets import QWidget

from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.widgets.formatting import format_count
from viewer.widgets.inputs import OptionComboBox, create_check_box, create_text_input, set_text_unless_editing
from viewer.widgets.layouts import STRETCH, create_column, create_label, create_row, set_optional_text

LIST_MODE = "list"
MODE_OPTIONS = {"coverage": "Automatic", "clustering": "Clustered", LIST_MODE: "Exactly these"}
MODE_TOOLTIP = (
    "Automatic: the frames that best cover the cameras.\n"
    "Clustered: pose clustering, as in the paper.\n"
    "Exactly these: the frames that you type here or mark in the Frames strip."
)


class ReferencePanel(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._count_label, self._warning_label = (
            create_label("", "secondary"),
            create_label("", "warning", wrap=True),
        )
        self._mode_selector = OptionComboBox("References", MODE_OPTIONS, self._set_mode)
        self._mode_selector.setToolTip(MODE_TOOLTIP)
        self._list_input = create_text_input(
            "Reference frames", self._set_listed_frames, "Frames, such as 3, 17, 40"
        )
        self._coverage_check_box = create_check_box(
            "Show only their points",
            lambda is_checked: state.viewport.update_display(show_only_references=is_checked),
            "Limit the point cloud to what the engine can use",
        )
        self.setLayout(
            create_column(
                create_row(create_label("References", "heading"), STRETCH, self._count_label),
                self._mode_selector,
                self._list_input,
                self._warning_label,
                self._coverage_check_box,
            )
        )
        subscribe_and_call(
            self._refresh_controls,
            state.project.current,
            state.scene.current,
            state.results.reference_ids,
            state.viewport.display,
        )

    def _refresh_controls(self) -> None:
        state, project = self._state, self._state.project.current.value
        references, reference_ids = project.settings.references, state.results.reference_ids.value
        listed_ids = references if isinstance(references, tuple) else ()
        self.setEnabled(state.scene.current.value is not None)
        self._count_label.setText(format_count(len(reference_ids), "frame") if reference_ids else "")
        self._mode_selector.set_value(LIST_MODE if isinstance(references, tuple) else references)
        self._list_input.setVisible(isinstance(references, tuple))
        set_text_unless_editing(self._list_input, _format_frame_ids(listed_ids))
        self._coverage_check_box.setChecked(state.viewport.display.value.show_only_references)
        chosen_ids = {*listed_ids, *project.settings.pinned}
        unused_ids = {
            "held out": chosen_ids & project.held_out_frame_ids,
            "excluded": chosen_ids & project.settings.excluded,
        }
        warnings = [
            f"Not used, because {reason}: {_format_frame_ids(sorted(ids))}"
            for reason, ids in unused_ids.items()
            if ids
        ]
        if references == () and not chosen_ids:
            warnings.append("No reference yet. Type frame numbers, or press P on a frame.")
        if pinned_ids := project.settings.pinned:  # Only a project file can set them.
            warnings.append(f"Also pinned: {_format_frame_ids(sorted(pinned_ids))}")
        set_optional_text(self._warning_label, "\n".join(warnings))

    def _set_mode(self, mode: str) -> None:
        references = self._state.project.current.value.settings.references
        if mode == LIST_MODE:
            listed_ids = (
                references
                if isinstance(references, tuple)
                else tuple(sorted(self._state.results.reference_ids.value))
            )
            self._edit_references(listed_ids)
            self._list_input.setFocus()
            self._list_input.selectAll()
        else:
            self._edit_references(mode)

    def _set_listed_frames(self, text: str) -> None:
        frame_ids = {
            str(frame_id): frame_id for frame_id in self._state.scene.require_loaded().scene.frame_ids
        }
        tokens = [token.lstrip("0") or "0" for token in re.findall(r"[^\s,;]+", text)]
        if unknown_tokens := [token for token in tokens if token not in frame_ids]:
            self._state.status.show_message(
                f"The references were not changed: the scan has no usable frame {unknown_tokens[0]}."
            )
        else:
            self._edit_references(tuple(frame_ids[token] for token in dict.fromkeys(tokens)))
        self._refresh_controls()

    def _edit_references(self, references: str | tuple[int, ...]) -> None:
        if references != self._state.project.current.value.settings.references:
            self._state.project.edit_settings("Change references", references=references, pinned=frozenset())


def _format_frame_ids(frame_ids: Iterable[int]) -> str:
    return ", ".join(map(str, frame_ids))
