"""Progress and messages for the user."""

import logging
from dataclasses import dataclass
from pathlib import Path
from traceback import extract_tb

from PySide6.QtCore import Qt, Signal

from core.errors import InputError
from core.runtime.memory import is_out_of_memory
from viewer.models.observable import Model, Observable, defer_signals


@dataclass(frozen=True)
class JobProgress:
    description: str
    fraction: float
    remaining_seconds: float | None = None


class StatusModel(Model):
    error_reported = Signal(str)  # For a dialog.
    message_posted = Signal(str)  # For the status bar.
    _worker_message_posted = Signal(str)

    def __init__(self, log_path: Path) -> None:
        super().__init__()
        self._log_path = log_path
        self._reported_origins: set[object] = set()
        self._worker_message_posted.connect(self.show_message, Qt.ConnectionType.QueuedConnection)
        self.progress = Observable[JobProgress | None](None)  # Of the newest job that can be stopped.
        self.is_busy = Observable(False)  # Whether there is such a job.
        self.device_name = Observable("")

    def set_progress(self, progress: JobProgress | None) -> None:
        with defer_signals():
            self._assign(self.progress, progress)
            self._assign(self.is_busy, progress is not None)

    def set_device_name(self, device_name: str) -> None:
        self._assign(self.device_name, device_name)

    def show_message(self, message: str) -> None:
        self.message_posted.emit(message)

    def show_error(self, message: str) -> None:
        self.error_reported.emit(message)

    def report_compilation(self, fraction: float | None) -> None:
        """The only method that a worker thread may call."""
        if fraction is not None:
            self._worker_message_posted.emit(f"Compiling kernels (first run only): {fraction:.0%}")

    def report_exception(self, error: BaseException) -> None:
        if isinstance(error, InputError):
            self.show_error(str(error))
        elif is_out_of_memory(error):
            self.show_error("Out of memory: use fewer or smaller cameras.")
        else:
            self._report_unexpected_exception(error)

    def _report_unexpected_exception(self, error: BaseException) -> None:
        logging.getLogger(__name__).error("Unexpected error", exc_info=error)
        # A dialog for an error that recurs on every repaint would prevent saving.
        origin = (
            type(error),
            *((frame.filename, frame.lineno) for frame in extract_tb(error.__traceback__)[-1:]),
        )
        show = self.show_message if origin in self._reported_origins else self.show_error
        self._reported_origins.add(origin)
        show(
            f"Unexpected error ({error!r}). The project can still be saved. Details are in {self._log_path}."
        )
