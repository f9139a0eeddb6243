"""QApplication startup."""

import logging
import signal
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from viewer.platform.process_tuning import defer_full_garbage_collection, shorten_gil_switch_interval
from viewer.platform.system import prepare_display

APPLICATION_NAME = "PerspectiveNet"
MAX_LOG_BYTES = 2**20


def run_application(path: Path | None, version: str) -> int:
    """Open `path`, a scan or a project, or else the demo room. Raises InputError if no window can open."""
    prepare_display()
    # Imported after the check: without its system libraries, Qt fails on import.
    from PySide6.QtCore import QStandardPaths
    from PySide6.QtWidgets import QApplication

    from core.runtime.compilation import report_compilation
    from viewer.main_window import MainWindow
    from viewer.platform.preferences import Preferences
    from viewer.viewport.render_thread import get_render_thread

    application = QApplication([APPLICATION_NAME, "-style", "fusion"])
    application.setApplicationName(APPLICATION_NAME)
    application.setApplicationVersion(version)
    get_render_thread()  # Checks OpenGL before any window or worker exists.

    data_directory = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation)
    preferences = Preferences(Path(data_directory))
    _configure_logging(preferences.log_path)
    shorten_gil_switch_interval()
    # Qt's event loop would ignore Ctrl+C. Autosave preserves unsaved edits.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window = MainWindow(preferences)
    sys.excepthook = lambda _type, error, _traceback: window.state.status.report_exception(error)
    window.show()
    application.processEvents()
    # The first frame looks up OpenGL's symbols while it holds the GIL. That would block every thread
    # for as long as the scan's loader keeps the dynamic linker busy with torch.
    window.workspace.viewport.canvas.wait_for_frame()
    window.file_actions.open_initial_path(path)
    with (
        report_compilation(window.state.status.report_compilation),
        report_compilation(defer_full_garbage_collection),
    ):
        exit_code = application.exec()
    sys.excepthook = sys.__excepthook__
    return exit_code


def _configure_logging(log_path: Path) -> None:
    with suppress(OSError):
        log_path.parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            log_path, maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True
        )
        logging.basicConfig(
            handlers=[handler], level=logging.WARNING, format="%(asctime)s %(name)s %(message)s"
        )
