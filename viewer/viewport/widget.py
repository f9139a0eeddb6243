"""The 3D view's widget: it stacks the overlay on the canvas, and dispatches input."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPicture,
    QResizeEvent,
    QSinglePointEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from core.project.model import VirtualCamera
from viewer.controllers.navigation import compute_axis_view, get_navigation_camera, set_navigation_camera
from viewer.models.observable import subscribe
from viewer.models.state import AppState
from viewer.models.viewport import InteractionMode
from viewer.viewport.axes_indicator import AxisTip
from viewer.viewport.canvas import SceneCanvas
from viewer.viewport.clipping_box import BoxFace, get_clipping_box
from viewer.viewport.drag_handlers import (
    ClippingDragHandler,
    DragHandler,
    GizmoDragHandler,
    OrbitDragHandler,
    PanDragHandler,
)
from viewer.viewport.fly_navigation import FlyNavigation
from viewer.viewport.gizmo import GizmoHandle
from viewer.viewport.overlay import Overlay
from viewer.viewport.picking import PickTarget, pick_camera, pick_point, pick_target
from viewer.viewport.projection import create_view_projection

DRAG_THRESHOLD_PIXELS = 4
DISTANCE_FACTOR_PER_WHEEL_STEP = 0.85
POINT_PICKING_MODES = (InteractionMode.AIM_CAMERA, InteractionMode.PICK_ORBIT_CENTER, InteractionMode.MEASURE)
Modifier = Qt.KeyboardModifier


class Viewport(QWidget):
    context_menu_requested = Signal(QPoint)

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.canvas = SceneCanvas(state, self)
        self.overlay = Overlay(state, self.canvas)
        self._fly_navigation = FlyNavigation(state, self)
        self._press_pixel = np.zeros(2)
        self._create_drag_handler: Callable[[], DragHandler] | None = None  # Set while a button is down.
        self._drag_handler: DragHandler | None = None
        self._wheel_merge_key = object()  # Wheel steps share an undo step until the mouse moves.
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)  # The right button also pans.
        self.setMinimumSize(320, 200)
        self.setAccessibleName("3D view")
        subscribe(self._handle_mode_change, state.viewport.mode)
        subscribe(self._end_drag, state.scene.current)

    def pick_point(self, pixel: np.ndarray, is_exact: bool = True) -> np.ndarray | None:
        return pick_point(self._state, self.overlay.projection, pixel, is_exact)

    def start_capture(self, width: int, height: int) -> Callable[[], QImage]:
        """Render the view at `width` x `height`, with its vertical field of view and without handles.

        The returned function waits for the image, and can be called on a worker.
        """
        scale, picture = height / self.height(), QPicture()
        projection = create_view_projection(self._state, max(1, round(width / scale)), self.height())
        future = self.canvas.submit_capture(projection, width, height)
        with QPainter(picture) as painter:
            painter.setFont(self.font())
            self.overlay.draw_contents(painter, projection, is_interactive=False)

        def wait_for_image() -> QImage:
            frame = future.result()
            assert frame, "a capture is never canceled"
            with QPainter(frame.image) as painter:
                painter.scale(width / projection.size[0], scale)
                painter.drawPicture(0, 0, picture)
            return frame.image

        return wait_for_image

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self.canvas.setGeometry(self.rect())
        self.overlay.setGeometry(self.rect())
        self._state.viewport.set_aspect_ratio(self.width() / self.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        state, projection, pixel = self._state, self.overlay.projection, _get_pixel(event)
        if self._drag_handler or not state.scene.loaded.value:
            return
        self._press_pixel = pixel
        self._update_hover(pixel)
        target, modifiers = self.overlay.hovered_target, event.modifiers()
        is_left_button = event.button() == Qt.MouseButton.LeftButton
        if (
            is_left_button
            and target
            and not (isinstance(target, VirtualCamera) and state.results.is_locked(target))
        ):
            self._create_drag_handler = lambda: self._begin_target_drag(target)
        elif is_left_button and not modifiers & Modifier.ShiftModifier:
            self._create_drag_handler = lambda: OrbitDragHandler(
                state, projection, bool(modifiers & Modifier.AltModifier)
            )
        else:
            self._create_drag_handler = lambda: PanDragHandler(
                state, projection, self._find_anchor_point(pixel)
            )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._wheel_merge_key = object()
        if self._create_drag_handler is None:
            self._update_hover(_get_pixel(event))
            return
        pixel_offset = _get_pixel(event) - self._press_pixel
        if self._drag_handler is None and np.linalg.norm(pixel_offset) > DRAG_THRESHOLD_PIXELS:
            self._drag_handler = self._create_drag_handler()
            self._state.viewport.set_dragging(True)
        if self._drag_handler:
            snap = self._state.viewport.display.value.snap != bool(
                event.modifiers() & Modifier.ControlModifier
            )
            self.overlay.drag_description = self._drag_handler.apply_drag(pixel_offset, snap)
            self.overlay.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click, pixel = self._create_drag_handler and not self._drag_handler, _get_pixel(event)
        self._end_drag()
        if is_click and event.button() == Qt.MouseButton.LeftButton:
            self._handle_click(
                pixel, bool(event.modifiers() & (Modifier.ControlModifier | Modifier.ShiftModifier))
            )
        elif is_click and event.button() == Qt.MouseButton.RightButton:
            if isinstance(target := self.overlay.hovered_target, VirtualCamera):
                self._state.selection.activate_camera(target.id)
            self.context_menu_requested.emit(event.globalPosition().toPoint())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        state, pixel, room_frame = self._state, _get_pixel(event), self._state.scene.room_frame
        is_left_button = event.button() == Qt.MouseButton.LeftButton
        if not is_left_button or state.viewport.mode.value in POINT_PICKING_MODES:
            self.mousePressEvent(event)
        elif camera := pick_camera(state, self.overlay.projection, pixel):
            state.selection.activate_camera(camera.id)
            state.viewport.set_mode(InteractionMode.LOOK_THROUGH)
        elif room_frame and (point := self.pick_point(pixel)) is not None:
            set_navigation_camera(state, get_navigation_camera(state).move_pivot(room_frame, point))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._state.scene.loaded.value and not self._drag_handler:
            distance_factor = DISTANCE_FACTOR_PER_WHEEL_STEP ** (event.angleDelta().y() / 120)
            camera = get_navigation_camera(self._state).zoom_to_point(
                self._find_anchor_point(_get_pixel(event)), distance_factor
            )
            set_navigation_camera(self._state, camera, self._wheel_merge_key)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):  # The keyboard's click at the center.
            self._handle_click(np.array([self.width(), self.height()]) / 2, extends_selection=False)
        else:
            event.setAccepted(self._fly_navigation.handle_key_press(event))

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self._fly_navigation.handle_key_release(event)

    def focusOutEvent(self, _event: QFocusEvent) -> None:
        self._fly_navigation.stop_moving()

    def leaveEvent(self, _event: QEvent) -> None:
        self._set_hovered_target(None)

    def _find_anchor_point(self, pixel: np.ndarray) -> np.ndarray:
        """Return the point under `pixel`, or else the point of its ray at the pivot's depth."""
        if (point := self.pick_point(pixel, is_exact=False)) is not None:
            return point
        projection = self.overlay.projection
        origin, direction = projection.compute_ray(pixel)
        pivot_depth = projection.compute_depths(get_navigation_camera(self._state).pivot)
        return origin + direction * pivot_depth / (direction @ projection.camera.forward)

    def _update_hover(self, pixel: np.ndarray) -> None:
        if self._state.scene.loaded.value and self._state.viewport.mode.value not in POINT_PICKING_MODES:
            self._set_hovered_target(pick_target(self._state, self.overlay.projection, pixel))

    def _set_hovered_target(self, target: PickTarget | None) -> None:
        if self._state.viewport.mode.value in POINT_PICKING_MODES:
            self.setCursor(Qt.CursorShape.CrossCursor)
        else:
            self.setCursor(Qt.CursorShape.OpenHandCursor if target else Qt.CursorShape.ArrowCursor)
        if target != self.overlay.hovered_target:
            self.overlay.hovered_target = target
            self.overlay.update()
            self.canvas.set_hovered_camera(target.id if isinstance(target, VirtualCamera) else None)

    def _begin_target_drag(self, target: PickTarget) -> DragHandler:
        state, projection = self._state, self.overlay.projection
        if isinstance(target, VirtualCamera):
            state.selection.activate_camera(target.id)
            target = GizmoHandle.CENTER
        if isinstance(target, GizmoHandle) and (gizmo := self.overlay.gizmo):
            return GizmoDragHandler(state, gizmo, target, self._press_pixel)
        if isinstance(target, BoxFace) and (clipping_box := get_clipping_box(state)):
            return ClippingDragHandler(state, projection, clipping_box, target)
        return OrbitDragHandler(state, projection)

    def _handle_click(self, pixel: np.ndarray, extends_selection: bool) -> None:
        """A click on the background is ignored."""
        state, overlay, mode = self._state, self.overlay, self._state.viewport.mode.value
        if mode in POINT_PICKING_MODES:
            if (point := self.pick_point(pixel)) is None:
                return
            if mode is InteractionMode.MEASURE:
                overlay.ruler_points = (
                    [*overlay.ruler_points, point] if len(overlay.ruler_points) == 1 else [point]
                )
                overlay.update()
            else:
                state.viewport.pick_point(point)
        elif isinstance(target := pick_target(state, overlay.projection, pixel), AxisTip):
            state.viewport.set_orbit_camera(compute_axis_view(state, -target.direction))
        elif camera := pick_camera(state, overlay.projection, pixel):
            if extends_selection:
                state.selection.toggle_camera(camera.id)
            else:
                state.selection.select_cameras([camera.id])

    def _end_drag(self) -> None:
        self._create_drag_handler = self._drag_handler = None
        self.overlay.drag_description = ""
        self.overlay.update()
        self._state.viewport.set_dragging(False)

    def _handle_mode_change(self) -> None:
        self.overlay.ruler_points = []
        self._set_hovered_target(None)


def _get_pixel(event: QSinglePointEvent) -> np.ndarray:
    return np.array([event.position().x(), event.position().y()])
