"""Regenerate window.png: the demo room after a completion.

xvfb-run -s "-screen 0 3200x2000x24" python docs/images/screenshot.py
"""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtWidgets import QApplication

from viewer.main_window import MainWindow
from viewer.platform.preferences import Preferences

WINDOW_SIZE = 1360, 860
SCALE_FACTOR = "1.5"
DISTANCE_FACTOR = 0.95  # relative to the initial viewpoint


def wait_until_idle(window: MainWindow) -> None:
    while not (window.jobs.is_idle and window.workspace.viewport.canvas.is_idle):
        QApplication.processEvents()
        time.sleep(0.01)


def main() -> None:
    os.environ["QT_SCALE_FACTOR"] = SCALE_FACTOR
    _application = QApplication(["screenshot", "-style", "fusion"])
    with TemporaryDirectory() as settings_directory:
        window = MainWindow(Preferences(Path(settings_directory)))
        window.registry.get_action("use_dark_theme").trigger()
        window.resize(*WINDOW_SIZE)
        window.show()
        window.file_actions.open_initial_path(None)
        wait_until_idle(window)
        window.registry.get_action("complete_views").trigger()
        orbit_camera = window.state.viewport.orbit_camera.value
        zoomed_camera = orbit_camera.zoom_to_point(orbit_camera.pivot, DISTANCE_FACTOR)
        window.state.viewport.set_orbit_camera(zoomed_camera)
        wait_until_idle(window)
        assert window.state.results.current_results, "the completion failed"
        window.grab().save(str(Path(__file__).with_name("window.png")))
        window.force_close()


if __name__ == "__main__":
    main()
