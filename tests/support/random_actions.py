"""Seeded random use of the window, which often does not wait for jobs to finish."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication, QCheckBox, QDialog, QFileDialog, QLineEdit, QMessageBox

from tests.support.window_driver import LEFT_BUTTON, RIGHT_BUTTON, WindowDriver, process_events, wait_until
from viewer.dialogs.export import ExportDialog
from viewer.dialogs.form import FormDialog

# These close the window, download a model, or are slow.
EXCLUDED_ACTION_IDS = {
    "quit",
    "recognize_region",
    "open_demo",
    "use_light_theme",
    "use_dark_theme",
    "use_system_theme",
}
MAX_CAMERA_COUNT = 4


class RandomActionPlayer:
    def __init__(
        self,
        driver: WindowDriver,
        seed: int,
        input_paths: list[Path],
        output_directory: Path,
        is_expired=lambda: False,
    ) -> None:
        """Once `is_expired` returns true, no action waits for a job."""
        self.is_expired = is_expired
        self.event_counts: Counter[str] = Counter()
        self._driver, self._state, self._rng = driver, driver.state, random.Random(seed)
        self._input_paths, self._output_directory = input_paths, output_directory
        self._state.status.message_posted.connect(self._count_finished_job)

    def play_action(self) -> None:
        """Perform one action, and answer every dialog that it opens."""
        weights = {
            self._trigger_random_action: 10,
            self._drag_mouse: 5,
            self._click_mouse: 3,
            self._scroll_wheel: 1,
            self._select_frame: 1,
            lambda: self._trigger_action("undo"): 2,
            self._complete_views: 1,
            lambda: self._interrupt_completion("stop_job"): 0.5,
            lambda: self._interrupt_completion("delete_cameras"): 0.5,
            lambda: self._trigger_action("export_views"): 1,
            lambda: self._trigger_action("save_project"): 1,
            self._open_path: 0.5,
            self._interrupt_loading: 0.3,
        }
        (action,) = self._rng.choices(list(weights), list(weights.values()))
        action()
        self._answer_dialogs()
        if len(self._driver.project.cameras) > MAX_CAMERA_COUNT:
            self._state.selection.select_cameras(camera.id for camera in self._driver.project.cameras[2:])
            self._trigger_action("delete_cameras")

    def cancel_dialogs_and_jobs(self) -> None:
        window = self._driver.window
        for dialog in window.findChildren(QDialog):
            dialog.reject()
        while process_events() or self._driver.active_window is not window or not window.jobs.is_idle:
            if self._driver.active_window is not window:
                self._driver.active_window.reject()
            self._trigger_action("stop_job")
            wait_until(lambda: window.jobs.is_idle or self._state.status.is_busy.value)

    def _trigger_action(self, action_id: str) -> bool:
        action = self._driver.get_action(action_id)
        is_enabled = action.isEnabled()
        action.trigger()
        return is_enabled

    def _count_finished_job(self, message: str) -> None:
        if (verb := message.split()[0]) in ("Completed", "Wrote", "Saved"):
            self.event_counts[verb.lower()] += 1

    def _sample_position(self) -> np.ndarray:
        process_events()  # A change of page can resize the central area.
        size, cameras = np.array(self._current_page.size().toTuple()), self._driver.project.cameras
        if cameras and self._rng.random() < 0.5:
            return self._driver.project_to_viewport(self._rng.choice(cameras).camera.position).clip(
                5, size - 5
            )
        return np.array([self._rng.uniform(5, length - 5) for length in size])

    @property
    def _current_page(self):
        return self._driver.viewport.parent().currentWidget()

    def _trigger_random_action(self) -> None:
        actions = self._driver.window.registry.actions
        enabled_ids = {action_id for action_id, action in actions.items() if action.isEnabled()}
        self._trigger_action(self._rng.choice(sorted(enabled_ids - EXCLUDED_ACTION_IDS)))

    def _drag_mouse(self) -> None:
        if self._rng.random() < 0.7:
            self._trigger_action("show_scene_page")
        previous_project, button = (
            self._driver.project,
            self._rng.choice([LEFT_BUTTON, LEFT_BUTTON, RIGHT_BUTTON]),
        )
        if self._current_page is not self._driver.viewport:  # An image's context menu blocks until it closes.
            button = LEFT_BUTTON
        self._driver.drag(self._current_page, self._sample_position(), self._sample_position(), button)
        self.event_counts["edited by dragging"] += self._driver.project is not previous_project

    def _click_mouse(self) -> None:
        self._driver.click(self._current_page, self._sample_position())

    def _scroll_wheel(self) -> None:
        self._driver.scroll(self._current_page, self._sample_position(), self._rng.choice([-2, 2]))

    def _select_frame(self) -> None:
        if self._driver.scene:
            self._state.selection.select_frame(self._rng.choice(self._driver.scene.frame_ids))

    def _wait_until(self, condition) -> None:
        wait_until(lambda: self.is_expired() or condition())

    def _complete_views(self) -> None:
        if self._trigger_action("complete_views"):
            self._wait_until(lambda: not self._state.results.is_completing.value)

    def _interrupt_completion(self, action_id: str) -> None:
        results, previous_results = self._state.results, self._state.results.by_camera_id.value
        if self._trigger_action("complete_views") and self._rng.random() < 0.5:
            self._wait_until(
                lambda: results.by_camera_id.value is not previous_results or not results.is_completing.value
            )
        self.event_counts[f"{action_id} during completion"] += (
            results.is_completing.value and self._trigger_action(action_id)
        )

    def _open_path(self) -> None:
        self._driver.drop_file(self._rng.choice(self._input_paths))

    def _interrupt_loading(self) -> None:
        previous_scene = self._driver.scene
        self._open_path()
        self._answer_dialogs()
        self._wait_until(
            lambda: self._driver.scene is not previous_scene or self._driver.window.jobs.read_worker.is_idle
        )
        self._open_path()

    def _answer_dialogs(self) -> None:
        if popup := QApplication.activePopupWidget():
            popup.close()
        while process_events() or isinstance(dialog := self._driver.active_window, QDialog):
            if isinstance(dialog, QMessageBox):
                self._rng.choice(dialog.buttons()).click()
            elif self._rng.random() < 0.2 or (
                isinstance(dialog, FormDialog) and not dialog.accept_button.isEnabled()
            ):
                dialog.reject()
            elif isinstance(dialog, QFileDialog):
                self._answer_file_dialog(dialog)
            elif isinstance(dialog, ExportDialog):
                dialog.findChild(QLineEdit).setText(
                    str(self._output_directory / f"views-{self._rng.randrange(3)}")
                )
                for check_box in dialog.findChildren(QCheckBox):
                    check_box.setChecked(self._rng.random() < 0.3)
                dialog.accept()
            else:
                dialog.accept()

    def _answer_file_dialog(self, dialog: QFileDialog) -> None:
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            self.event_counts["file names"] += 1
            path = self._output_directory / f"output-{self.event_counts['file names']}"
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()
        else:
            dialog.reject()
