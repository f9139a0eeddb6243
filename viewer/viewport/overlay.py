"""The 2D layer over the canvas: handles, labels, the ruler and hints. None of it is depth-tested."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from core.geometry.camera import Camera
from viewer.controllers.navigation import get_look_through_camera, get_playback_view
from viewer.models.observable import subscribe
from viewer.models.state import AppState
from viewer.models.viewport import InteractionMode
from viewer.platform.theme import DARK_COLORS, GUIDE_COLOR, HOVER_COLOR, SELECTION_COLOR
from viewer.presentation.axis_colors import get_room_axis_colors
from viewer.viewport.axes_indicator import AxisTip, draw_axes
from viewer.viewport.camera_labels import draw_camera_labels
from viewer.viewport.canvas import SceneCanvas
from viewer.viewport.clipping_box import BoxFace, get_clipping_box
from viewer.viewport.gizmo import (
    CENTER_RADIUS_PIXELS,
    ROTATION_HANDLES,
    TRANSLATION_HANDLES,
    Gizmo,
    GizmoHandle,
)
from viewer.viewport.overlay_painter import draw_arrowhead, draw_label, draw_point, draw_segments
from viewer.viewport.picking import PickTarget, create_gizmo
from viewer.viewport.projection import ViewProjection, compute_camera_frame, create_view_projection
from viewer.widgets.images import convert_to_qimage

MAX_SCALE_BAR_PIXELS = 140
FIRST_CAMERA_HINT = "Navigate to a view, then press Add camera"
NAVIGATION_HINT = "Drag to orbit · right-drag to pan · scroll to zoom · W A S D to walk"
MODE_HINTS = {
    InteractionMode.AIM_CAMERA: "Click the point that the new camera should face · Esc to cancel",
    InteractionMode.PICK_ORBIT_CENTER: "Click the center of the orbit · Esc to cancel",
    InteractionMode.MEASURE: "Click two points to measure their distance · Esc to exit",
    InteractionMode.LOOK_THROUGH: "Drag to rotate the camera · W A S D Q E to move it · Esc to exit",
    InteractionMode.PLAYBACK: "Path playback · Esc to exit",
}


class Overlay(QWidget):
    def __init__(self, state: AppState, canvas: SceneCanvas) -> None:
        super().__init__(canvas)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._state, self._canvas = state, canvas
        self.hovered_target: PickTarget | None = None
        self.ruler_points: list[np.ndarray] = []
        self.drag_description = ""
        viewport = state.viewport
        subscribe(
            self.update,
            viewport.mode,
            viewport.display,
            viewport.is_dragging,
            state.scene.loaded,
            state.scene.reference_point_cloud,
            state.project.current,
            state.selection.camera_ids,
            state.results.by_camera_id,
            state.results.playback_view,
        )
        subscribe(lambda: state.scene.loaded.value or self.update(), state.status.progress)

    @property
    def projection(self) -> ViewProjection:
        return create_view_projection(self._state, self.width(), self.height())

    @property
    def gizmo(self) -> Gizmo | None:
        return create_gizmo(self._state, self.projection)

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self._state.scene.loaded.value:
                # The displayed frame lags the viewpoint, and the handles must stay on their frusta.
                projection = self._canvas.displayed_projection or self.projection
                self.draw_contents(painter, projection, is_interactive=True)
            else:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                text = (
                    "Loading the scan…"
                    if self._state.status.progress.value
                    else "Open a scan, or drop one here"
                )
                draw_label(painter, self.rect().center().toTuple(), text, max_width=self.width())

    def draw_contents(self, painter: QPainter, projection: ViewProjection, is_interactive: bool) -> None:
        """Without `is_interactive`, omit the handles and hints, as a capture requires."""
        state, (width, height) = self._state, projection.size
        hovered_target = self.hovered_target if is_interactive else None
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if camera := get_look_through_camera(state):
            self._draw_camera_frame(painter, camera, width, height)
        else:
            gizmo = create_gizmo(state, projection) if is_interactive else None
            if is_interactive and (clipping_box := get_clipping_box(state)):
                axis_colors = get_room_axis_colors(clipping_box.room_frame)
                for face, pixel in clipping_box.project_handles(projection).items():
                    draw_point(
                        painter,
                        pixel,
                        HOVER_COLOR if face == hovered_target else axis_colors[face.axis_index],
                        5.5,
                    )
            if gizmo:
                self._draw_gizmo(painter, gizmo)
            draw_camera_labels(painter, state, projection, hovered_target, has_gizmo=gizmo is not None)
            if state.viewport.display.value.show_axes:
                draw_axes(painter, projection, hovered_target)
            if projection.is_orthographic:
                _draw_scale_bar(painter, projection)
        self._draw_ruler(painter, projection)
        if is_interactive:
            draw_label(painter, (width / 2, height - 18), self._get_hint(), max_width=width - 40)
            if state.scene.reference_point_cloud.value:
                draw_label(
                    painter, (width / 2, 18), "Showing only what the references cover", max_width=width
                )

    def _get_hint(self) -> str:
        state, target = self._state, self.hovered_target
        if hint := self.drag_description or MODE_HINTS.get(state.viewport.mode.value):
            return hint
        match target:
            case GizmoHandle():
                ctrl_effect = "move freely" if state.viewport.display.value.snap else "snap"
                return f"{target.value} · hold Ctrl to {ctrl_effect}"
            case AxisTip():
                return f"Orthographic view from {target.name}"
            case BoxFace():
                return "Drag to move this face of the clipping box"
        return NAVIGATION_HINT if state.project.cameras else FIRST_CAMERA_HINT

    def _draw_gizmo(self, painter: QPainter, gizmo: Gizmo) -> None:
        east_color, north_color, up_color = get_room_axis_colors(gizmo.room_frame)
        colors = up_color, east_color, north_color, east_color, north_color, up_color
        for handle, color in zip((*ROTATION_HANDLES, *TRANSLATION_HANDLES), colors, strict=True):
            is_hovered = handle is self.hovered_target
            if self._state.viewport.is_dragging.value and not is_hovered:
                continue  # A drag shows only its own handle.
            segments = gizmo.project_handle(handle)
            draw_segments(painter, segments, HOVER_COLOR if is_hovered else color, 3.2 if is_hovered else 2)
            if handle in TRANSLATION_HANDLES and len(segments):
                draw_arrowhead(painter, segments[0], HOVER_COLOR if is_hovered else color)
        center_color = HOVER_COLOR if self.hovered_target is GizmoHandle.CENTER else GUIDE_COLOR
        draw_point(painter, gizmo.center_pixel, center_color, CENTER_RADIUS_PIXELS - 1)

    def _draw_camera_frame(self, painter: QPainter, camera: Camera, width: int, height: int) -> None:
        """Dim everything outside the image of `camera`. During playback, draw only the engine's view."""
        frame_rect, border_path = compute_camera_frame(camera.intrinsics, width, height), QPainterPath()
        border_path.addRect(QRectF(0, 0, width, height))
        border_path.addRect(frame_rect)
        if view := get_playback_view(self._state):
            painter.fillRect(0, 0, width, height, QColor(DARK_COLORS.image_background))
            painter.drawImage(frame_rect, convert_to_qimage(view.color))
        else:
            painter.fillPath(border_path, QColor(0, 0, 0, 150))
        painter.setPen(QColor(SELECTION_COLOR))
        painter.drawRect(frame_rect)

    def _draw_ruler(self, painter: QPainter, projection: ViewProjection) -> None:
        points = np.array(self.ruler_points)
        if len(points) == 2:
            draw_segments(painter, projection.project_segments(points[None]), HOVER_COLOR, 2)
            if (pixel := projection.project_visible_point(points.mean(axis=0))) is not None:
                draw_label(painter, pixel - (0, 16), f"{np.linalg.norm(points[1] - points[0]):.3f} m")
        for point in points:
            if (pixel := projection.project_visible_point(point)) is not None:
                draw_point(painter, pixel, HOVER_COLOR, 4)


def _draw_scale_bar(painter: QPainter, projection: ViewProjection) -> None:
    pixels_per_meter = projection.camera.intrinsics.fx
    max_meters = MAX_SCALE_BAR_PIXELS / pixels_per_meter
    magnitude = 10 ** np.floor(np.log10(max_meters))
    meters = magnitude * max(
        factor for factor in (1, 2, 5) if factor == 1 or factor * magnitude <= max_meters
    )
    left, right, y = 18, 18 + meters * pixels_per_meter, 40
    segments = [[left, y, right, y], [left, y - 4, left, y + 4], [right, y - 4, right, y + 4]]
    draw_segments(painter, np.array(segments), GUIDE_COLOR, 1.5)
    draw_label(painter, ((left + right) / 2, y - 16), f"{meters:g} m")
