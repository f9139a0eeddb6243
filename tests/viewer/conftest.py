import gc
import shutil
import threading
from pathlib import Path

import pytest
from huggingface_hub import constants
from PySide6.QtWidgets import QApplication, QDialog

from core.project.model import Project, VirtualCamera
from core.project.storage import save_project
from tests.support.reconstructed_room import create_camera, write_scan
from tests.support.window_driver import WindowDriver, process_events
from viewer.main_window import MainWindow
from viewer.platform.preferences import Preferences


@pytest.fixture(scope="session")
def shared_scan_path(tmp_path_factory) -> Path:
    """A scan that tests must not modify."""
    return write_scan(tmp_path_factory.mktemp("scans") / "room")


@pytest.fixture
def scan_path(shared_scan_path, tmp_path) -> Path:
    return shutil.copytree(shared_scan_path, tmp_path / "scans/room")


@pytest.fixture
def project_path(scan_path, tmp_path) -> Path:
    cameras = (
        VirtualCamera(1, "Sofa", create_camera((1.4, 0.9, 1.35), (3.3, 3.7, 0.85))),
        VirtualCamera(2, "Shelves", create_camera((4.0, 1.0, 1.25), (1.9, 3.7, 0.85))),
    )
    save_project(tmp_path / "work.pnet", Project(scan_path, cameras=cameras), {})
    return tmp_path / "work.pnet"


@pytest.fixture
def launch_window(qapp, tmp_path, monkeypatch):
    """Opens offline windows with private settings. Fails on an undismissed error or a leaked worker."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    qapp.setQuitOnLastWindowClosed(False)
    drivers = []

    def launch(path: Path | None) -> WindowDriver:
        window = MainWindow(Preferences(tmp_path / "settings"))
        window.setGeometry(0, 0, 1280, 720)
        drivers.append(WindowDriver(window))
        window.file_actions.open_initial_path(path)
        drivers[-1].wait_until_idle()
        return drivers[-1]

    yield launch
    for driver in drivers:
        for dialog in driver.window.findChildren(QDialog):
            dialog.hide()
        driver.window.force_close()
        driver.window.deleteLater()
    error_messages = [message for driver in drivers for message in driver.error_messages]
    drivers.clear()
    process_events()
    gc.collect()
    assert not error_messages
    assert not {thread.name for thread in threading.enumerate()} & {"engine", "reader", "writer"}
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


@pytest.fixture
def driver(launch_window, project_path) -> WindowDriver:
    """A window on a small scan with two small cameras, of which the first is selected."""
    return launch_window(project_path)
