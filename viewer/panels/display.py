"""The 3D view's rendering settings, and the scan's up axis."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from viewer.models.display import UNCLIPPED_INTERVALS, Interval, PointColorMode
from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.presentation.axis_colors import get_room_axis_colors
from viewer.widgets.inputs import OptionComboBox, create_check_box
from viewer.widgets.layouts import STRETCH, create_column, create_input_form, create_label
from viewer.widgets.sliders import IntervalSlider, Slider

type UpVector = tuple[float, float, float] | None
UP_OPTIONS: dict[UpVector, str] = {
    None: "Detected",
    (1, 0, 0): "+X", (-1, 0, 0): "-X", (0, 1, 0): "+Y", (0, -1, 0): "-Y", (0, 0, 1): "+Z", (0, 0, -1): "-Z",
}  # fmt: skip
SLIDER_STEPS_PER_UNIT = 10
# Labels, keyed by the fields of `DisplaySettings`.
POINT_CLOUD_TOGGLES = {
    "use_shading": "Eye-dome lighting",
    "cull_back_faces": "Hide the ceiling and near walls",
    "show_mesh": "Scan mesh instead of points",
    "show_completed_points": "Points of the completed views",
    "highlight_inpainted_points": "Highlight inpainted points",
}
CAMERA_TOGGLES = {
    "show_unselected_frusta": "Unselected cameras",
    "show_frustum_images": "Images in frusta",
    "show_camera_names": "Names",
    "show_height_lines": "Height lines",
    "show_reference_frusta": "Reference frusta",
    "show_trajectory": "Scan trajectory",
}
GUIDE_TOGGLES = {"show_grid": "Floor grid", "show_axes": "Axes"}


class DisplayPanel(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, update_display = state, state.viewport.update_display
        self._point_size_slider = Slider(
            "Point size", lambda steps: update_display(point_size=steps / SLIDER_STEPS_PER_UNIT), (2, 30)
        )
        self._frustum_size_slider = Slider(
            "Frustum size", lambda steps: update_display(frustum_size=steps / SLIDER_STEPS_PER_UNIT), (2, 30)
        )
        self._color_selector = OptionComboBox(
            "Color by",
            {mode: mode.value for mode in PointColorMode},
            lambda mode: update_display(color_mode=mode),
        )
        self._up_selector = OptionComboBox("Up axis", UP_OPTIONS, self._set_up_vector)
        self._check_boxes = {
            field_name: create_check_box(text, partial(self._set_toggle, field_name))
            for field_name, text in (POINT_CLOUD_TOGGLES | CAMERA_TOGGLES | GUIDE_TOGGLES).items()
        }
        self._clipping_check_box = create_check_box(
            "Clipping box",
            lambda is_checked: update_display(clipping_intervals=UNCLIPPED_INTERVALS if is_checked else None),
        )
        self._clipping_sliders = [
            IntervalSlider(f"Clip {name}", partial(self._set_clipping_interval, axis_index))
            for axis_index, name in enumerate(("width", "depth", "height"))
        ]
        self.setLayout(
            create_column(
                create_label("Point cloud", "heading"),
                create_input_form(self._point_size_slider, self._color_selector),
                *map(self._check_boxes.get, POINT_CLOUD_TOGGLES),
                self._clipping_check_box,
                create_input_form(*self._clipping_sliders),
                create_label("Cameras", "heading"),
                create_input_form(self._frustum_size_slider),
                *map(self._check_boxes.get, CAMERA_TOGGLES),
                create_label("Guides", "heading"),
                *map(self._check_boxes.get, GUIDE_TOGGLES),
                create_input_form(self._up_selector),
                STRETCH,
                margin=10,
            )
        )
        subscribe_and_call(self._refresh_controls, state.viewport.display, state.scene.loaded)

    def _refresh_controls(self) -> None:
        display, scene = self._state.viewport.display.value, self._state.scene.current.value
        self._point_size_slider.set_value(round(SLIDER_STEPS_PER_UNIT * display.point_size))
        self._frustum_size_slider.set_value(round(SLIDER_STEPS_PER_UNIT * display.frustum_size))
        self._color_selector.set_value(display.color_mode)
        self._up_selector.set_value(self._state.project.current.value.up)
        self._up_selector.setEnabled(scene is not None)
        for field_name, check_box in self._check_boxes.items():
            check_box.setChecked(getattr(display, field_name))
        self._check_boxes["show_mesh"].setVisible(bool(scene and scene.mesh_path))
        self._check_boxes["highlight_inpainted_points"].setEnabled(display.show_completed_points)
        self._clipping_check_box.setChecked(display.clipping_intervals is not None)
        intervals, colors = (
            display.clipping_intervals or UNCLIPPED_INTERVALS,
            get_room_axis_colors(self._state.scene.room_frame),
        )
        for slider, interval, color in zip(self._clipping_sliders, intervals, colors, strict=True):
            slider.color = color
            slider.set_interval(interval)

    def _set_toggle(self, field_name: str, is_checked: bool) -> None:
        self._state.viewport.update_display(**{field_name: is_checked})

    def _set_clipping_interval(self, axis_index: int, interval: Interval) -> None:
        intervals = list(self._state.viewport.display.value.clipping_intervals or UNCLIPPED_INTERVALS)
        intervals[axis_index] = interval
        self._state.viewport.update_display(clipping_intervals=tuple(intervals))

    def _set_up_vector(self, up: UpVector) -> None:
        if up != (project := self._state.project.current.value).up:
            self._state.project.edit("Change up axis", replace(project, up=up))
