"""Keyboard navigation: W, A, S and D move horizontally, and E and Q vertically."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QElapsedTimer, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent

from viewer.controllers.navigation import get_navigation_camera, set_navigation_camera
from viewer.models.state import AppState

SPEED_METERS_PER_SECOND = 1.5
SHIFT_SPEED_FACTOR = 3.0
TIME_STEP_MS = 16
MAX_TIME_STEP_MS = 100
# In the axes of a level camera: right, down and forward.
KEY_DIRECTIONS: dict[int, tuple[int, int, int]] = {
    Qt.Key.Key_W: (0, 0, 1),
    Qt.Key.Key_S: (0, 0, -1),
    Qt.Key.Key_D: (1, 0, 0),
    Qt.Key.Key_A: (-1, 0, 0),
    Qt.Key.Key_E: (0, -1, 0),
    Qt.Key.Key_Q: (0, 1, 0),
}


class FlyNavigation(QObject):
    def __init__(self, state: AppState, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self._pressed_keys: set[int] = set()
        self._speed_factor = 1.0
        self._merge_key = object()  # One undo step lasts until every key is released.
        self._clock = QElapsedTimer()
        self._timer = QTimer(self, interval=TIME_STEP_MS)
        self._timer.timeout.connect(lambda: self._move_camera(min(self._clock.restart(), MAX_TIME_STEP_MS)))

    def handle_key_press(self, event: QKeyEvent) -> bool:
        """Return whether `event` is a navigation key."""
        self._speed_factor = (
            SHIFT_SPEED_FACTOR if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1.0
        )
        if event.key() not in KEY_DIRECTIONS or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            return False
        if not self._pressed_keys:
            self._merge_key = object()
            self._clock.start()
            self._timer.start()
            self._state.viewport.set_dragging(True)
        if event.key() not in self._pressed_keys:
            self._pressed_keys.add(event.key())
            self._move_camera(TIME_STEP_MS)  # A key press shorter than a time step still moves.
        return True

    def handle_key_release(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Shift:
            self._speed_factor = 1.0
        if not event.isAutoRepeat():
            self._pressed_keys.discard(event.key())
            if not self._pressed_keys:
                self.stop_moving()

    def stop_moving(self) -> None:
        self._pressed_keys.clear()
        if self._timer.isActive():
            self._timer.stop()
            self._state.viewport.set_dragging(False)

    def _move_camera(self, elapsed_ms: float) -> None:
        if room_frame := self._state.scene.room_frame:
            # Moving forward has no visible effect in an orthographic view.
            camera = replace(get_navigation_camera(self._state), is_orthographic=False)
            level_rotation = room_frame.euler_to_rotation(
                room_frame.pose_to_euler(camera.world_from_camera)[0], 0
            )
            direction = level_rotation @ np.sum([KEY_DIRECTIONS[key] for key in self._pressed_keys], axis=0)
            distance = SPEED_METERS_PER_SECOND * self._speed_factor * elapsed_ms / 1000
            set_navigation_camera(self._state, camera.translate(distance * direction), self._merge_key)
