"""The 3D view's image: it requests frames from the render thread, and chooses their level of detail."""

from concurrent.futures import wait

from PySide6.QtCore import QEvent, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from viewer.controllers.navigation import get_playback_view
from viewer.models.observable import subscribe
from viewer.models.state import AppState
from viewer.platform.theme import get_theme_colors
from viewer.viewport.annotations import build_annotations
from viewer.viewport.projection import ViewProjection, create_view_projection
from viewer.viewport.render_thread import FrameFuture, get_render_thread
from viewer.viewport.scene_pass import RenderView, ScenePass, create_scene_pass, get_scene_settings
from viewer.viewport.scene_renderer import FrameRequest, RenderedFrame

IDLE_DELAY_MS = 220  # after the last viewpoint change, before the full cloud is drawn
MAX_INTERACTIVE_SECONDS = 0.02  # If the full cloud renders faster, it is also drawn while moving.


class SceneCanvas(QWidget):
    """Paints the newest frame. One request is in flight at a time; changes meanwhile share the next one."""

    frame_received = Signal()

    def __init__(self, state: AppState, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._state = state
        self._hovered_camera_id: int | None = None
        self._is_full_render_slow = self._is_frame_outdated = True
        self._frame: RenderedFrame | None = None
        self._pending_frame: FrameFuture | None = None
        self._scene_pass: ScenePass | None = None  # None if it is invalid.
        self._scene_pass_key: object = None
        self._requested_key = self._compute_scene_key()
        self._submit_timer = QTimer(self, singleShot=True, interval=0)  # Merges the changes of one event.
        self._submit_timer.timeout.connect(self._submit_frame)
        self._idle_timer = QTimer(self, singleShot=True, interval=IDLE_DELAY_MS)
        self._idle_timer.timeout.connect(self._request_frame)
        get_render_thread().frame_finished.connect(self._receive_frame, Qt.ConnectionType.QueuedConnection)
        scene, results, viewport = state.scene, state.results, state.viewport
        subscribe(
            self.invalidate_scene,
            scene.loaded,
            scene.reference_point_cloud,
            scene.mesh,
            results.completed_point_cloud,
        )
        subscribe(
            self._request_frame,
            viewport.orbit_camera,
            viewport.mode,
            viewport.display,
            viewport.playhead,
            state.project.current,
            state.selection.camera_ids,
            state.selection.path_index,
            state.selection.visible_frame_ids,
            scene.decoded_frame,
            results.by_camera_id,
            results.previews,
            results.playback_view,
            results.camera_warnings,
            results.reference_ids,
        )

    @property
    def is_idle(self) -> bool:
        """Whether the displayed frame is current and has full detail."""
        return not (self._idle_timer.isActive() or self._submit_timer.isActive() or self._pending_frame)

    @property
    def displayed_projection(self) -> ViewProjection | None:
        """The displayed frame's projection, unless the widget has been resized since."""
        has_frame = self._frame and self._frame.view.projection.size == self.size().toTuple()
        return self._frame.view.projection if self._frame and has_frame else None

    def set_hovered_camera(self, camera_id: int | None) -> None:
        if camera_id != self._hovered_camera_id:
            self._hovered_camera_id = camera_id
            self._request_frame()

    def invalidate_scene(self) -> None:
        self._scene_pass = None
        self._request_frame()

    def wait_for_frame(self) -> None:
        """Block until the requested frame has been rendered."""
        self._submit_frame()
        if self._pending_frame:
            wait([self._pending_frame])

    def submit_capture(self, projection: ViewProjection, width: int, height: int) -> FrameFuture:
        """Render `projection` at full detail, at `width` x `height` pixels."""
        view = RenderView(projection, height / projection.size[1], (width, height))
        scene_pass = create_scene_pass(self._state, view, is_coarse=False)
        request = FrameRequest(view, scene_pass, build_annotations(self._state, projection, None))
        self._request_frame()  # Shrinks the renderer's textures again.
        return get_render_thread().submit_frame(request)

    def showEvent(self, _event: QShowEvent) -> None:
        self._request_frame()

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._begin_movement()
        self._request_frame()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.DevicePixelRatioChange):
            self.invalidate_scene()
        return super().event(event)

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if not self.displayed_projection:
                painter.fillRect(self.rect(), QColor(get_theme_colors().viewport_background))
            if self._frame:  # A resize keeps the vertical field of view.
                width, height = self._frame.view.projection.size
                rect = QRectF(0, 0, width * self.height() / height, self.height())
                rect.moveCenter(QRectF(self.rect()).center())
                painter.drawImage(rect, self._frame.image)

    def _submit_frame(self) -> None:
        if self._pending_frame or not self._is_frame_outdated or not self.isVisible():
            return
        if get_playback_view(self._state):  # The overlay covers the canvas, and the engine needs the CPU.
            return
        width, height, pixel_ratio = self.width(), self.height(), self.devicePixelRatioF()
        projection = create_view_projection(self._state, width, height)
        view = RenderView(projection, pixel_ratio, (round(width * pixel_ratio), round(height * pixel_ratio)))
        is_coarse = self._is_full_render_slow and self._idle_timer.isActive()
        key = self._requested_key, projection.key, pixel_ratio, is_coarse
        if self._scene_pass is None or key != self._scene_pass_key:
            self._scene_pass, self._scene_pass_key = create_scene_pass(self._state, view, is_coarse), key
        self._is_frame_outdated = False
        annotations = build_annotations(self._state, projection, self._hovered_camera_id)
        self._pending_frame = get_render_thread().submit_frame(
            FrameRequest(view, self._scene_pass, annotations)
        )

    def _receive_frame(self) -> None:
        if not (self._pending_frame and self._pending_frame.done()):
            return
        future, self._pending_frame = self._pending_frame, None
        self._submit_frame()
        if frame := future.result():
            if frame.full_pass_seconds is not None:
                self._is_full_render_slow = frame.full_pass_seconds > MAX_INTERACTIVE_SECONDS
            self._frame = frame
            self.update()
            self.frame_received.emit()

    def _begin_movement(self) -> None:
        """Cancel a slow full pass, which would delay the first coarse frame."""
        self._idle_timer.start()
        if self._is_full_render_slow and self._scene_pass and not self._scene_pass.is_coarse:
            self._scene_pass.cancel_event.set()
            self._scene_pass = None

    def _compute_scene_key(self) -> tuple[object, ...]:
        settings = get_scene_settings(self._state.viewport.display.value)
        return create_view_projection(self._state, 100, 100).key, settings

    def _request_frame(self) -> None:
        """Most edits leave the point cloud pass valid, and redraw only the annotations."""
        if (scene_key := self._compute_scene_key()) != self._requested_key:
            self._requested_key = scene_key
            self._begin_movement()
        self._is_frame_outdated = True
        self._submit_timer.start()
