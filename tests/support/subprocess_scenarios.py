"""Runs the application with a scenario: `python -m tests.support.subprocess_scenarios SCENARIO PROJECT`."""

import os
import random
import subprocess
import sys
import time
import traceback
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from core.project.completion import ProjectRunner
from tests.support.random_actions import RandomActionPlayer
from tests.support.window_driver import WindowDriver, convert_to_array, process_events, wait_until
from viewer.actions.file import FileActions
from viewer.app import run_application
from viewer.viewport import overlay

MAX_CLOSE_DELAY_SECONDS = 12


def run_module(
    module_name: str, arguments: list, data_directory: Path, **variables: str
) -> subprocess.CompletedProcess:
    """Run `module_name` in a subprocess whose settings are in `data_directory`."""
    directories = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(data_directory))
    return subprocess.run(
        [sys.executable, "-m", module_name, *map(str, arguments)],
        env=os.environ | directories | {"HF_HUB_OFFLINE": "1"} | variables,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=300,
    )


def run_scenario(scenario, project_path: Path, **variables: str) -> subprocess.CompletedProcess:
    return run_module(__name__, [scenario.__name__, project_path], project_path.parent, **variables)


def close_while_loading(driver: WindowDriver) -> None:
    driver.window.close()


def close_while_completing(driver: WindowDriver) -> None:
    wait_until(lambda: driver.scene)
    driver.trigger_action("complete_views")
    wait_until(lambda: driver.state.results.by_camera_id.value)
    driver.window.close()
    driver.click("Discard")


def close_at_random_time(driver: WindowDriver) -> None:
    """Short delays, which interrupt loading, are the most likely."""
    seed, project_path = int(os.environ["SEED"]), Path(sys.argv[2])
    deadline = time.monotonic() + MAX_CLOSE_DELAY_SECONDS * random.Random(seed).random() ** 2
    player = RandomActionPlayer(
        driver, seed, [project_path], project_path.parent, lambda: time.monotonic() > deadline
    )
    while not player.is_expired():
        player.play_action()
    driver.window.close()
    while driver.window.isVisible():
        buttons = driver.wait_for_dialog().buttons()
        next(button for button in buttons if button.text() in ("Abort", "Discard", "OK")).click()


def raise_on_every_repaint(driver: WindowDriver) -> None:
    wait_until(lambda: driver.scene)
    driver.trigger_action("duplicate_cameras")
    overlay.draw_axes = lambda *_: 1 / 0
    driver.viewport.overlay.update()
    # No clicks from here on: PySide would raise the error of a repaint in the code that clicked.
    assert "ZeroDivisionError" in driver.wait_for_dialog().text()
    driver.active_window.accept()
    driver.viewport.overlay.update()
    process_events()
    driver.get_action("save_project").trigger()
    wait_until(lambda: not driver.state.is_modified)
    assert len(driver.error_messages) == 1
    driver.window.close()


def raise_during_completion(driver: WindowDriver) -> None:
    wait_until(lambda: driver.scene)
    driver.trigger_action("duplicate_cameras")
    ProjectRunner.complete = lambda *_, **__: (1 / 0 for _ in range(1))
    driver.trigger_action("complete_views")
    assert "errors.log" in driver.dismiss_error()
    assert driver.get_action("complete_views").isEnabled()
    driver.trigger_action("save_project")
    wait_until(lambda: not driver.state.is_modified)
    driver.window.close()


def compare_picked_with_rendered_points(driver: WindowDriver) -> None:
    """A click at a logical pixel picks the point that OpenGL draws at the matching device pixel."""
    wait_until(lambda: driver.scene)
    driver.wait_until_idle()
    driver.state.viewport.update_display(use_shading=False)
    pixel_ratio = driver.viewport.devicePixelRatioF()
    assert pixel_ratio == float(os.environ["QT_SCALE_FACTOR"])
    driver.click(driver.viewport, driver.project_to_viewport(driver.project.cameras[1].camera.position))
    assert driver.state.selection.camera_ids.value == (2,)

    point_cloud, image, color_errors = (
        driver.state.scene.displayed_point_cloud.fine,
        driver.capture_canvas(),
        [],
    )
    assert image.shape[1] == round(driver.viewport.width() * pixel_ratio)
    for pixel in np.random.default_rng(0).uniform(0.3, 0.7, (40, 2)) * driver.viewport.size().toTuple():
        if (point := driver.viewport.pick_point(pixel)) is not None:
            expected_color = (
                255 * point_cloud.colors[np.abs(point_cloud.positions - point).sum(axis=1).argmin()]
            )
            x, y = (pixel * pixel_ratio).astype(int)
            color_errors.append(np.abs(image[y, x] - expected_color).mean())
    assert len(color_errors) > 20
    assert np.median(color_errors) < 8, color_errors
    driver.window.close()


def close_popups(driver: WindowDriver) -> None:
    """The screen shows the same pixels before a menu or dialog opens and after it closes."""
    window = driver.window
    wait_until(lambda: driver.scene)
    driver.wait_until_idle()
    menu = next(action.menu() for action in window.menuBar().actions() if action.text() == "&View")
    dialog = QDialog(window, Qt.WindowType.Tool | Qt.WindowType.WindowDoesNotAcceptFocus)
    dialog.setStyleSheet("background: magenta")
    dialog.resize(300, 400)
    region = window.geometry().adjusted(0, 100, 0, -100)

    def capture_screen() -> np.ndarray:
        QTest.qWait(200)
        return convert_to_array(window.screen().grabWindow(0, *region.getRect()).toImage())

    driver.capture_canvas()
    expected_pixels = capture_screen()

    def get_changed_fraction() -> float:
        return (capture_screen() != expected_pixels).any(axis=2).mean()

    for popup in (menu, dialog):
        popup.move(region.topLeft() + QPoint(60, 20))
        popup.show()
        wait_until(lambda: get_changed_fraction() > 0.02)
        popup.hide()
        assert any(get_changed_fraction() < 0.001 for _ in range(25)), f"{popup} is still on the screen"
    window.close()


def main(scenario_name: str, project_path: str) -> int:
    open_initial_path = FileActions.open_initial_path

    def play_scenario(window) -> None:
        try:
            globals()[scenario_name](WindowDriver(window))
        except BaseException:
            traceback.print_exc()
            os._exit(3)

    def open_and_play(file_actions: FileActions, path: Path) -> None:
        window = file_actions.recent_menu.parent()
        assert window.isVisible()
        assert "torch" not in sys.modules
        open_initial_path(file_actions, path)
        QTimer.singleShot(0, lambda: play_scenario(window))

    FileActions.open_initial_path = open_and_play
    return run_application(Path(project_path), "test")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
