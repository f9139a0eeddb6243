"""The active camera: its live view, and its pose and intrinsics as editable numbers."""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtWidgets import QSizePolicy, QWidget

from core.errors import InputError
from core.geometry.validation import MAX_IMAGE_SIDE, MAX_TRANSLATION_METERS, check_intrinsics, check_pose
from core.planning.camera_editing import get_camera_parameters, set_camera_parameter
from core.project.model import VirtualCamera
from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.presentation.layer_rendering import render_layer
from viewer.presentation.result_text import format_metrics
from viewer.widgets.action_registry import ActionRegistry
from viewer.widgets.formatting import format_count
from viewer.widgets.images import convert_to_qimage
from viewer.widgets.inputs import NumberInput, create_text_input, set_text_unless_editing
from viewer.widgets.layouts import (
    STRETCH,
    create_column,
    create_container,
    create_input_grid,
    create_label,
    create_row,
    set_optional_text,
)
from viewer.widgets.lazy_image import LazyImage
from viewer.widgets.painting import ImageOrPlaceholder

LIVE_VIEW_HEIGHT = 196
LIVE_VIEW_PIXEL_COUNT = 640 * 480
MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class InputSpec:
    limits: tuple[float, float]
    decimal_count: int
    suffix: str
    tooltip: str


POSITION_SPEC = InputSpec(
    (-MAX_TRANSLATION_METERS, MAX_TRANSLATION_METERS), 2, "", "Meters, in the scan's world frame"
)
PINHOLE_SPEC = InputSpec((-1e7, 1e7), 3, "", "Pixels; the center of the top-left pixel is (0, 0)")
IMAGE_SIZE_SPEC = InputSpec((16, MAX_IMAGE_SIDE), 0, " px", "Image size; the vertical FOV is preserved")
# One mapping per row of inputs, keyed by the names of `get_camera_parameters`.
INPUT_ROWS = (
    dict.fromkeys("XYZ", POSITION_SPEC)
    | {"Above floor": replace(POSITION_SPEC, suffix=" m", tooltip="Height above the detected floor")},
    {
        "Yaw": InputSpec((-360, 360), 1, "°", "Positive to the right"),
        "Pitch": InputSpec((-90, 90), 1, "°", "Positive above the horizon"),
        "Roll": InputSpec((-180, 180), 1, "°", "Positive clockwise"),
    },
    {
        "Width": IMAGE_SIZE_SPEC,
        "Height": IMAGE_SIZE_SPEC,
        "Vertical FOV": InputSpec((1, 170), 1, "°", "Vertical field of view"),
    },
    dict.fromkeys(("fx", "fy", "cx", "cy"), PINHOLE_SPEC),
)


class CameraPanel(QWidget):
    def __init__(self, state: AppState, actions: ActionRegistry) -> None:
        super().__init__()
        self._state = state
        self._name_input = create_text_input("Name", self._rename_camera)
        self._name_input.setMaxLength(MAX_NAME_LENGTH)
        self._live_view = LazyImage(self._render_live_view, LIVE_VIEW_HEIGHT)
        self._caption_label = create_label("", "secondary")
        self._caption_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._warning_label, self._details_label = (
            create_label("", "warning", wrap=True),
            create_label("", "secondary", wrap=True),
        )
        self._number_inputs = {
            name: self._create_number_input(name, spec) for row in INPUT_ROWS for name, spec in row.items()
        }
        input_grids = (create_input_grid([self._number_inputs[name] for name in row]) for row in INPUT_ROWS)
        self._inputs = create_container(create_column(*input_grids))
        buttons = map(actions.create_button, ("level_cameras", "lock_results", "hold_out_frame"))
        button_row = create_row(actions.create_button("look_through", "outlined"), STRETCH, *buttons)
        # Labels of varying height come last, so that the inputs never move.
        self._editor = create_container(
            create_column(
                self._name_input,
                self._live_view,
                self._caption_label,
                button_row,
                self._inputs,
                self._warning_label,
                self._details_label,
            )
        )
        self._placeholder = create_label(
            "Select a camera to edit it, or press Add camera.", "secondary", wrap=True
        )
        self.setLayout(create_column(self._placeholder, self._editor, STRETCH, margin=10))
        results = state.results
        subscribe_and_call(
            self._refresh_controls,
            state.project.current,
            state.selection.camera_ids,
            state.scene.loaded,
            results.previews,
            results.by_camera_id,
            results.camera_warnings,
            results.ground_truths,
        )

    def start_renaming(self) -> None:
        self._name_input.setFocus()
        self._name_input.selectAll()

    def _create_number_input(self, name: str, spec: InputSpec) -> NumberInput:
        number_input = NumberInput(
            name, spec.limits, spec.decimal_count, partial(self._set_parameter, name), spec.suffix
        )
        number_input.setToolTip(spec.tooltip)
        return number_input

    def _refresh_controls(self) -> None:
        camera, room_frame = self._state.selection.active_camera, self._state.scene.room_frame
        self._placeholder.setVisible(not (camera and room_frame))
        self._editor.setVisible(bool(camera and room_frame))
        if camera and room_frame:
            set_text_unless_editing(self._name_input, camera.name)
            for name, value in get_camera_parameters(camera.camera, room_frame).items():
                self._number_inputs[name].set_value(value)
            self._inputs.setEnabled(not self._state.results.is_locked(camera))
            self._refresh_labels(camera)
            self._live_view.update()

    def _refresh_labels(self, camera: VirtualCamera) -> None:
        results = self._state.results
        result, preview = results.get_current_result(camera), results.previews.value.get(camera.id)
        view_type = "Completed" if result else "Draft" if preview and preview.draft_view else "Partial view"
        coverage = results.get_coverage(camera)
        prefix = "at most " if results.is_coverage_upper_bound(camera) else ""
        self._caption_label.setText(
            " " if coverage is None else f"{view_type} · {prefix}{coverage:.0%} measured"
        )
        preview_error = preview.error_message if preview and coverage is not None and not result else ""
        set_optional_text(self._warning_label, results.get_warning(camera) or preview_error)
        details = [format_metrics(ground_truth)] if (ground_truth := results.get_ground_truth(camera)) else []
        if stale_reason := results.get_stale_reason(camera):
            details.append(f"The result is stale: {stale_reason}.")
        if other_count := len(self._state.selection.camera_ids.value) - 1:
            details.append(
                f"A typed value also applies to {format_count(other_count, 'other selected camera')}."
            )
        set_optional_text(self._details_label, "\n".join(details))

    def _render_live_view(self) -> ImageOrPlaceholder:
        if (camera := self._state.selection.active_camera) is None:
            return ""
        if view := self._state.results.get_view(camera):
            return convert_to_qimage(render_layer(view, max_pixel_count=LIVE_VIEW_PIXEL_COUNT))
        preview = self._state.results.previews.value.get(camera.id)
        return preview.error_message if preview else "Starting the engine…"

    def _rename_camera(self, text: str) -> None:
        camera, name = self._state.selection.active_camera, text.strip()
        if camera and name and name != camera.name:
            self._state.project.edit_cameras("Rename camera", [replace(camera, name=name)])
        self._refresh_controls()

    def _set_parameter(self, name: str, value: float) -> None:
        """Apply `value` to every selected camera that is not locked."""
        state, room_frame = self._state, self._state.scene.require_loaded().room_frame
        edited_cameras = [
            camera.with_camera(set_camera_parameter(camera.camera, room_frame, name, value))
            for camera in state.selection.cameras
            if not state.results.is_locked(camera)
        ]
        try:
            for camera in edited_cameras:
                check_intrinsics(camera.camera.intrinsics)
                check_pose(camera.camera.world_from_camera)
        except InputError as error:
            state.status.show_message(f"{name} was not changed: {error}.")
        else:
            state.project.edit_cameras(f"Change {name}", edited_cameras)
        self._refresh_controls()
