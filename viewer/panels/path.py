"""The selected camera path: its keyframes, timing and playhead."""

from typing import Any

from PySide6.QtWidgets import QListWidget, QToolButton, QWidget

from core.project.model import MAX_FPS, MAX_PATH_SECONDS
from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.widgets.action_registry import ActionRegistry
from viewer.widgets.formatting import format_count
from viewer.widgets.inputs import NumberInput, OptionComboBox, create_check_box, set_accessible_name
from viewer.widgets.layouts import (
    STRETCH,
    create_column,
    create_container,
    create_input_grid,
    create_label,
    create_row,
)
from viewer.widgets.sliders import Slider

PLACEHOLDER = "A path is a spline through cameras. Select two or more, or start with an orbit."


class PathPanel(QWidget):
    def __init__(self, state: AppState, actions: ActionRegistry) -> None:
        super().__init__()
        self._state = state
        self._path_selector = OptionComboBox("Path", {}, state.selection.select_path)
        self._keyframe_list = set_accessible_name("Keyframes", QListWidget())
        self._keyframe_list.setProperty("role", "plain")
        self._keyframe_list.setFixedHeight(150)
        self._keyframe_list.clicked.connect(self._select_keyframe_camera)
        self._duration_input = NumberInput(
            "Duration",
            (0.1, MAX_PATH_SECONDS),
            1,
            lambda seconds: self._edit_path("Change duration", duration_seconds=seconds),
            " s",
        )
        self._fps_input = NumberInput(
            "FPS", (1, MAX_FPS), 0, lambda fps: self._edit_path("Change FPS", fps=int(fps))
        )
        self._loop_check_box = create_check_box(
            "Closed loop", lambda is_closed: self._edit_path("Change loop", closed=is_closed)
        )
        self._playhead_slider = Slider(
            "Playhead", lambda frame_index: state.viewport.seek(frame_index / self._playhead_slider.maximum())
        )
        self._time_label = create_label("", "secondary")
        keyframe_buttons = (
            self._create_keyframe_button("Earlier", "Move the keyframe earlier", -1),
            self._create_keyframe_button("Later", "Move the keyframe later", 1),
            self._create_keyframe_button("Remove", "Remove the keyframe from the path", None),
        )

        def create_button_row(*action_ids: str) -> QWidget:
            return create_container(
                create_row(
                    *(actions.create_button(action_id, "outlined") for action_id in action_ids), STRETCH
                )
            )

        self._editor = create_container(
            create_column(
                create_row(self._path_selector, actions.create_button("delete_path")),
                self._keyframe_list,
                create_row(actions.create_button("add_keyframes"), STRETCH, *keyframe_buttons),
                create_input_grid((self._duration_input, self._fps_input)),
                self._loop_check_box,
                create_row(actions.create_button("play_path"), self._playhead_slider),
                self._time_label,
                create_button_row("export_video", "export_frames"),
            )
        )
        self._placeholder = create_label(PLACEHOLDER, "secondary", wrap=True)
        self.setLayout(
            create_column(
                create_button_row("add_path", "add_orbit_path"),
                self._placeholder,
                self._editor,
                STRETCH,
                margin=10,
            )
        )
        subscribe_and_call(
            self._refresh_controls, state.project.current, state.selection.path_index, state.viewport.playhead
        )

    def _create_keyframe_button(self, text: str, tooltip: str, index_offset: int | None) -> QToolButton:
        button = QToolButton()
        button.setText(text)
        button.setToolTip(tooltip)
        button.clicked.connect(lambda: self._move_keyframe(index_offset))
        return button

    def _refresh_controls(self) -> None:
        project, path = self._state.project.current.value, self._state.selection.path
        self._placeholder.setVisible(path is None)
        self._editor.setVisible(path is not None)
        if path is None:
            return
        self._path_selector.set_options(dict(enumerate(camera_path.name for camera_path in project.paths)))
        self._path_selector.set_value(project.paths.index(path))
        labels = [f"{number}.  {camera.name}" for number, camera in enumerate(project.get_keyframes(path), 1)]
        if labels != [self._keyframe_list.item(row).text() for row in range(self._keyframe_list.count())]:
            self._keyframe_list.clear()
            self._keyframe_list.addItems(labels)
        self._duration_input.set_value(path.duration_seconds)
        self._fps_input.set_value(path.fps)
        self._loop_check_box.setChecked(path.closed)
        playhead, duration = self._state.viewport.playhead.value, path.duration_seconds
        self._playhead_slider.set_value(round(playhead * path.frame_count), maximum=path.frame_count)
        self._time_label.setText(
            f"{playhead * duration:.1f} of {duration:g} s · {format_count(path.frame_count, 'frame')}"
        )

    def _edit_path(self, undo_text: str, **changes: Any) -> None:
        if path := self._state.selection.path:
            self._state.project.edit_path(undo_text, path, **changes)

    def _select_keyframe_camera(self) -> None:
        if path := self._state.selection.path:
            self._state.selection.select_cameras([path.keyframe_ids[self._keyframe_list.currentRow()]])

    def _move_keyframe(self, index_offset: int | None) -> None:
        """Move the current keyframe by `index_offset` rows, or remove it if that is None."""
        path, index = self._state.selection.path, self._keyframe_list.currentRow()
        new_index = index + (index_offset or 0)
        if path and index >= 0 and 0 <= new_index < len(path.keyframe_ids):
            keyframe_ids = list(path.keyframe_ids)
            keyframe_id = keyframe_ids.pop(index)
            if index_offset is not None:
                keyframe_ids.insert(new_index, keyframe_id)
            self._edit_path("Change keyframes", keyframe_ids=tuple(keyframe_ids))
            self._keyframe_list.setCurrentRow(min(new_index, len(keyframe_ids) - 1))
