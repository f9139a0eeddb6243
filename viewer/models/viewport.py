"""The central area's page, display state and interaction mode."""

from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np
from PySide6.QtCore import Signal

from viewer.models.display import DisplaySettings
from viewer.models.observable import Model, Observable, defer_signals
from viewer.models.orbit_camera import OrbitCamera
from viewer.models.project import ProjectModel
from viewer.models.results import ResultStage
from viewer.models.selection import SelectionModel


class Page(Enum):
    SCENE = "3D view"
    RESULT = "Result"
    FRAME = "Scan frame"
    GRID = "Grid"


class Layer(Enum):
    COLOR = "Color"
    DEPTH = "Depth"
    CONFIDENCE = "Confidence"
    INPAINTED = "Inpainted"
    INCONSISTENCY = "Inconsistency"
    COLOR_ERROR = "Color error"
    DEPTH_ERROR = "Depth error"


class InteractionMode(Enum):
    """The modes are mutually exclusive."""

    SELECT = auto()
    AIM_CAMERA = auto()  # A click picks the target of a new camera.
    PICK_ORBIT_CENTER = auto()
    MEASURE = auto()
    LOOK_THROUGH = auto()  # Navigation moves the active camera.
    PLAYBACK = auto()  # The 3D view follows the selected path at `playhead`.
    BRUSH = auto()
    SELECT_REGION = auto()


IMAGE_MODES = frozenset({InteractionMode.BRUSH, InteractionMode.SELECT_REGION})  # The rest are 3D modes.


class ViewportModel(Model):
    point_picked = Signal(object, object)  # The InteractionMode, and the world point.
    region_selected = Signal(object)  # Left, top, right and bottom, normalized to 0..1.

    def __init__(self, project: ProjectModel, selection: SelectionModel) -> None:
        super().__init__()
        self._selection = selection
        self.page = Observable(Page.SCENE)
        self.mode = Observable(InteractionMode.SELECT)
        self.orbit_camera = Observable(OrbitCamera(np.eye(4), 1.0))
        self.aspect_ratio = Observable(1.6)  # Of the 3D view.
        self.display = Observable(DisplaySettings())
        self.stage = Observable(ResultStage.COMPLETED)
        self.layer = Observable(Layer.COLOR)
        self.is_dragging = Observable(False)  # Any drag in the 3D view, or keyboard navigation.
        self.playhead = Observable(0.0)  # Fraction of the path; 0 outside PLAYBACK.
        self.is_playing = Observable(False)
        selection.camera_ids.changed.connect(self._exit_unavailable_mode)
        project.current.changed.connect(self._exit_unavailable_mode)

    def set_mode(self, mode: InteractionMode) -> None:
        """3D modes other than SELECT also show the 3D view."""
        with defer_signals():
            self._assign(self.mode, mode)
            if mode is not InteractionMode.PLAYBACK:
                self._assign(self.playhead, 0.0)
                self._assign(self.is_playing, False)
            if mode is not InteractionMode.SELECT and mode not in IMAGE_MODES:
                self._assign(self.page, Page.SCENE)

    def toggle_mode(self, mode: InteractionMode) -> None:
        self.set_mode(InteractionMode.SELECT if self.mode.value is mode else mode)

    def show_page(self, page: Page) -> None:
        with defer_signals():
            if page is not self.page.value and self.mode.value in IMAGE_MODES:
                self.set_mode(InteractionMode.SELECT)
            self._assign(self.page, page)

    def seek(self, fraction: float, is_playing: bool = False) -> None:
        """Move the playhead, entering PLAYBACK if necessary."""
        with defer_signals():
            if self.mode.value is not InteractionMode.PLAYBACK or not self.is_playing.value:
                self.set_mode(InteractionMode.PLAYBACK)
            self._assign(self.playhead, fraction)
            self._assign(self.is_playing, is_playing)

    def pick_point(self, point: np.ndarray) -> None:
        """End AIM_CAMERA or PICK_ORBIT_CENTER with the clicked world point."""
        mode = self.mode.value
        self.set_mode(InteractionMode.SELECT)
        self.point_picked.emit(mode, point)

    def select_region(self, normalized_box: np.ndarray) -> None:
        """End SELECT_REGION with the dragged box."""
        self.set_mode(InteractionMode.SELECT)
        self.region_selected.emit(normalized_box)

    def set_orbit_camera(self, orbit_camera: OrbitCamera) -> None:
        self._assign(self.orbit_camera, orbit_camera)

    def set_aspect_ratio(self, aspect_ratio: float) -> None:
        self._assign(self.aspect_ratio, aspect_ratio)

    def update_display(self, **changes: Any) -> None:
        self._assign(self.display, replace(self.display.value, **changes))

    def set_stage(self, stage: ResultStage) -> None:
        self._assign(self.stage, stage)

    def set_layer(self, layer: Layer) -> None:
        self._assign(self.layer, layer)

    def set_dragging(self, is_dragging: bool) -> None:
        self._assign(self.is_dragging, is_dragging)

    def reset(self) -> None:
        with defer_signals():
            self.set_mode(InteractionMode.SELECT)
            self.show_page(Page.SCENE)
            self.update_display(clipping_intervals=None)

    def _exit_unavailable_mode(self) -> None:
        mode = self.mode.value
        if (mode is InteractionMode.LOOK_THROUGH and not self._selection.active_camera) or (
            mode is InteractionMode.PLAYBACK and not self._selection.path
        ):
            self.set_mode(InteractionMode.SELECT)
