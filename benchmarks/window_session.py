"""A scripted session in the real window: python -m benchmarks.window_session SCENE DEVICE [OUTPUT].

Without an output directory, it only prints a line when the window is visible.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit

import main
from viewer.actions.file import FileActions
from viewer.dialogs.form import FormDialog
from viewer.main_window import MainWindow

MOUSE_INTERVAL_SECONDS, DRAG_SECONDS, DIALOG_SECONDS = 1 / 60, 4, 0.3
type Script = Iterator[None]  # Yields whenever the event loop should run.


class WindowSession:
    """Advances a script every millisecond, so that a longer interval is a stall of the GUI thread."""

    def __init__(self, window: MainWindow, device: str, output_directory: Path) -> None:
        self._window, self._state, self._viewport = window, window.state, window.workspace.viewport
        self._script = self._run_script(device, output_directory)
        self._previous_time, self._max_stall_seconds = time.perf_counter(), 0.0
        self._timer = QTimer(window, interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: self._advance_script())
        self._timer.start()
        self._state.status.error_reported.connect(sys.exit)

    def _advance_script(self) -> None:
        now = time.perf_counter()
        self._previous_time, self._max_stall_seconds = (
            now,
            max(self._max_stall_seconds, now - self._previous_time),
        )
        next(self._script, None)

    def _run_script(self, device: str, output_directory: Path) -> Script:
        state = self._state
        yield from self._measure_stall("loading", self._wait_until(lambda: state.status.device_name.value))
        state.project.edit_settings("Change device", device=device)
        yield from self._measure_stall("suggesting 8 cameras", self._suggest_cameras())
        yield from self._measure_stall("orbiting", self._orbit_view())
        yield from self._measure_stall("dragging a camera and completing it", self._drag_camera())
        yield from self._measure_stall("completing 8 views", self._trigger_action("complete_views"))
        yield from self._measure_stall("exporting every format", self._export_views(output_directory))
        yield from self._measure_stall("exporting a video", self._export_video(output_directory))
        yield from self._measure_stall("playing a path", self._play_path())
        yield from self._measure_interruptions()
        self._window.force_close()

    def _measure_stall(self, description: str, script: Script) -> Script:
        self._max_stall_seconds = 0.0
        yield from script
        yield from self._wait_until_idle()
        print(f"Longest stall while {description}\t{1000 * self._max_stall_seconds}", flush=True)

    def _wait_until(self, condition: Callable[[], object]) -> Script:
        yield
        while not condition():
            yield

    def _sleep(self, seconds: float) -> Script:
        end_time = time.perf_counter() + seconds
        yield from self._wait_until(lambda: time.perf_counter() > end_time)

    def _wait_until_idle(self) -> Script:
        yield from self._wait_until(lambda: self._window.jobs.is_idle)
        yield from self._sleep(0.4)
        yield from self._wait_until(lambda: self._viewport.canvas.is_idle)

    def _trigger_action(self, action_id: str) -> Script:
        self._window.registry.get_action(action_id).trigger()
        yield

    def _accept_dialog(self) -> Script:
        yield from self._sleep(DIALOG_SECONDS)
        self._window.findChild(FormDialog).accept()

    def _drag_in_circles(
        self, start_pixel: np.ndarray, is_finished: Callable[[], object] = lambda: False
    ) -> Script:
        def get_position(angle: float) -> QPoint:
            pixel = start_pixel + 30 * np.array([np.sin(angle), 1 - np.cos(angle)])
            return self._viewport.mapTo(self._window, QPoint(*pixel.astype(int).tolist()))

        window_handle, start_time = self._window.windowHandle(), time.perf_counter()
        QTest.mousePress(window_handle, Qt.MouseButton.LeftButton, pos=get_position(0))
        while (elapsed_seconds := time.perf_counter() - start_time) < DRAG_SECONDS and not is_finished():
            QTest.mouseMove(window_handle, get_position(1 + 3 * elapsed_seconds))
            yield from self._sleep(MOUSE_INTERVAL_SECONDS)
        QTest.mouseRelease(window_handle, Qt.MouseButton.LeftButton, pos=get_position(0))

    def _orbit_view(self) -> Script:
        """Frames are rendered on another thread, so their interval does not show as a stall."""
        frame_times: list[float] = []
        canvas = self._viewport.canvas
        connection = canvas.frame_received.connect(lambda: frame_times.append(time.perf_counter()))
        yield from self._drag_in_circles(np.array([40, 40]))
        canvas.frame_received.disconnect(connection)
        print(f"Median frame interval while orbiting\t{1000 * np.median(np.diff(frame_times))}")

    def _drag_camera(self, is_finished: Callable[[], object] = lambda: False) -> Script:
        yield from self._drag_in_circles(self._viewport.overlay.gizmo.center_pixel, is_finished)

    def _suggest_cameras(self) -> Script:
        selection = self._state.selection
        yield from self._trigger_action("suggest_cameras")
        yield from self._accept_dialog()
        yield from self._wait_until(lambda: selection.camera_ids.value)
        selection.select_cameras(selection.camera_ids.value[:1])

    def _export_views(self, output_directory: Path) -> Script:
        yield from self._trigger_action("export_views")
        dialog = self._window.findChild(FormDialog)
        dialog.findChild(QLineEdit).setText(str(output_directory / "views"))
        for check_box in dialog.findChildren(QCheckBox):
            check_box.setChecked(True)
        yield from self._accept_dialog()

    def _export_video(self, output_directory: Path) -> Script:
        self._state.selection.select_cameras(camera.id for camera in self._state.project.cameras[:2])
        yield from self._trigger_action("add_path")
        self._state.project.edit_path("Change duration", self._state.selection.path, duration_seconds=1)
        yield from self._trigger_action("export_video")
        yield from self._accept_dialog()
        yield from self._sleep(DIALOG_SECONDS)
        dialog = self._window.findChild(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(output_directory / "path.mp4"))
        dialog.accept()

    def _play_path(self) -> Script:
        yield from self._trigger_action("play_path")
        yield from self._wait_until(lambda: not self._state.viewport.is_playing.value)
        yield from self._trigger_action("cancel")

    def _start_optimization(self) -> Script:
        yield from self._trigger_action("complete_views")
        yield from self._wait_until(lambda: self._state.results.losses.value)

    def _measure_interruptions(self) -> Script:
        previews = self._state.results.previews
        yield from self._start_optimization()
        initial_previews, start_time = previews.value, time.perf_counter()
        yield from self._drag_camera(lambda: previews.value is not initial_previews)
        print(f"From a drag to its preview, during a completion\t{1000 * (time.perf_counter() - start_time)}")
        yield from self._wait_until_idle()
        yield from self._start_optimization()
        start_time = time.perf_counter()
        yield from self._trigger_action("stop_job")
        yield from self._wait_until(lambda: self._window.jobs.engine_worker.is_idle)
        print(f"From Stop to an idle engine\t{1000 * (time.perf_counter() - start_time)}")


def run_session(scene_path: str, device: str, output_directory: str = "") -> int:
    open_initial_path = FileActions.open_initial_path

    def open_with_session(file_actions: FileActions, path: Path) -> None:
        window = file_actions.recent_menu.parent()
        assert QTest.qWaitForWindowExposed(window)
        if output_directory:
            WindowSession(window, device, Path(output_directory))
            open_initial_path(file_actions, path)
        else:
            print("visible", flush=True)
            QTimer.singleShot(0, window.close)

    FileActions.open_initial_path = open_with_session
    return main.main([scene_path])


if __name__ == "__main__":
    sys.exit(run_session(*sys.argv[1:]))
