"""The status bar: messages, the running job's progress, and the device."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.widgets.formatting import format_duration
from viewer.widgets.layouts import create_label

MESSAGE_TIMEOUT_MS = 12_000
PROGRESS_INTERVAL_MS = 150  # Progress events arrive faster than they can be read.
PROGRESS_STEP_COUNT = 1000


class StatusBar(QStatusBar):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._status = state.status
        self._job_label, self._device_label = create_label(), create_label("", "secondary")
        self._job_label.setMaximumWidth(480)
        self._device_label.setContentsMargins(8, 0, 8, 0)
        self._progress_bar = QProgressBar(maximum=PROGRESS_STEP_COUNT, textVisible=False)
        self._progress_bar.setFixedWidth(180)
        for widget in (self._job_label, self._progress_bar, self._device_label):
            self.addPermanentWidget(widget)
        self._progress_timer = QTimer(self, interval=PROGRESS_INTERVAL_MS)
        self._progress_timer.timeout.connect(self._refresh_progress)
        self.setSizeGripEnabled(False)
        state.status.message_posted.connect(lambda message: self.showMessage(message, MESSAGE_TIMEOUT_MS))
        state.scene.current.changed.connect(self.clearMessage)
        subscribe_and_call(self._refresh_widgets, state.status.progress, state.status.device_name)

    def _refresh_widgets(self) -> None:
        self._device_label.setText(self._status.device_name.value)
        is_busy = self._status.progress.value is not None
        if not is_busy:
            self._progress_timer.stop()
        elif not self._progress_timer.isActive():
            self._refresh_progress()
            self._progress_timer.start()
        self._job_label.setVisible(is_busy)
        self._progress_bar.setVisible(is_busy)

    def _refresh_progress(self) -> None:
        if progress := self._status.progress.value:
            remaining_text = (
                f" · {format_duration(progress.remaining_seconds)} left" if progress.remaining_seconds else ""
            )
            self._job_label.setText(progress.description + remaining_text)
            self._progress_bar.setValue(round(PROGRESS_STEP_COUNT * progress.fraction))
