"""The main workflow, and seeded random use. ACTIONS=2000 gives a long run, and SEED another one."""

import gc
import os
import shutil
from collections import Counter

from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QDialog, QMenu, QProgressBar, QTextBrowser

from core.datasets.loader import load_scene
from core.project.model import Project
from core.project.results import CameraResult
from core.project.storage import load_project
from core.reconstruction.point_cloud_lod import PointCloudLOD
from core.structures.rendered_view import RenderedView
from core.structures.scene import RGBDFrame, Scene
from core.synthesis.engine import Engine
from tests.support.random_actions import RandomActionPlayer
from tests.support.window_driver import process_events, wait_until

ACTION_COUNT, SEED = int(os.environ.get("ACTIONS", 60)), int(os.environ.get("SEED", 0))
ACTIONS_PER_CHECK = 200
TRACKED_TYPES = {Scene, PointCloudLOD, RGBDFrame, RenderedView, CameraResult, Engine, Project}


def test_main_window_opens_adds_drags_completes_and_exports(launch_window, shared_scan_path, tmp_path):
    driver = launch_window(None)
    state, results = driver.state, driver.state.results
    assert driver.scene.name == "Demo room"
    driver.trigger_action("open_directory")
    driver.enter_file_path(shared_scan_path)
    wait_until(lambda: driver.project.scene_path == shared_scan_path)
    driver.wait_until_idle()
    assert driver.capture_canvas().std(axis=(0, 1)).min() > 20

    driver.trigger_action("toggle_auto_completion")
    driver.trigger_action("add_camera")
    driver.wait_until_idle()
    (camera,) = driver.project.cameras
    assert (camera.camera.intrinsics.width, camera.camera.intrinsics.height) == (640, 480)
    assert not results.get_warning(camera)

    def assert_preview_follows_drag():
        wait_until(lambda: results.previews.value[camera.id].camera is state.selection.active_camera.camera)
        assert results.previews.value[camera.id].partial_view.measured_fraction > 0.3
        wait_until(lambda: not results.is_coverage_upper_bound(state.selection.active_camera))

    driver.drag_active_camera(before_release=assert_preview_follows_drag)
    assert wait_until(lambda: results.previews.value[camera.id].draft_view).depth.all()
    assert not results.current_results

    driver.trigger_action("complete_views")
    assert driver.window.findChild(QProgressBar).isVisible()
    driver.wait_until_idle()
    driver.trigger_action("export_views")
    driver.click("Point cloud")
    driver.type_text("Output directory", tmp_path / "views")
    driver.wait_until_idle()
    assert_array_equal(Image.open(tmp_path / "views/color/0.png"), results.current_results[0].completed.color)
    exported_pose = load_scene(tmp_path / "views").cameras[0].world_from_camera
    assert_allclose(exported_pose, state.selection.active_camera.camera.world_from_camera, atol=1e-6)
    assert (tmp_path / "views/cloud.ply").exists()


def test_main_window_menus_contain_every_action_with_distinct_shortcuts(driver):
    actions = driver.window.registry.actions.values()
    menu_actions = {
        action for menu in driver.window.menuBar().findChildren(QMenu) for action in menu.actions()
    }
    assert not [action.text() for action in actions if action not in menu_actions]
    shortcuts = [shortcut.toString() for action in actions for shortcut in action.shortcuts()]
    assert len(shortcuts) == len(set(shortcuts))


def test_main_window_refreshes_actions_only_after_a_drag(driver, monkeypatch):
    refresh_count = 0

    def count_refresh():
        nonlocal refresh_count
        refresh_count += 1

    def assert_no_refresh():
        assert refresh_count == 0

    monkeypatch.setattr(driver.window.registry, "refresh", count_refresh)
    driver.drag_active_camera(before_release=assert_no_refresh)
    assert refresh_count > 0


def test_help_shows_the_manual_and_the_version(driver, qapp):
    driver.trigger_action("show_manual")
    assert "Frames" in driver.window.findChild(QTextBrowser).toPlainText()
    driver.window.findChild(QDialog, "Manual").close()
    qapp.setApplicationVersion("9.8.7")
    driver.trigger_action("show_about")
    assert "PerspectiveNet 9.8.7" in driver.get_label_text()


def count_live_objects(driver, project_path) -> Counter:
    """Reopen `project_path` first, so that any increase between calls is a leak."""
    driver.state.project.mark_saved(driver.project, None)
    driver.state.results.mark_saved(driver.state.results.by_camera_id.value)
    driver.state.viewport.update_display(show_completed_points=False)
    driver.drop_file(project_path)
    driver.wait_until_idle()
    driver.trigger_action("frame_all")
    driver.capture_canvas()
    driver.wait_until_idle()
    wait_until(lambda: driver.window.workspace.viewport.canvas.is_idle)  # A frame's request holds results.
    process_events()
    gc.unfreeze()
    gc.collect()
    counts = Counter(type(instance) for instance in gc.get_objects() if type(instance) in TRACKED_TYPES)
    return counts + Counter(
        widgets=len(QApplication.allWidgets()), children=len(driver.window.findChildren(QObject))
    )


def test_main_window_handles_random_actions_without_leaks(
    driver, project_path, shared_scan_path, tmp_path, caplog
):
    unmodified_path = shutil.copy(project_path, project_path.with_name("unmodified.pnet"))
    player = RandomActionPlayer(driver, SEED, [project_path, shared_scan_path], tmp_path)
    initial_counts = count_live_objects(driver, unmodified_path)
    assert initial_counts[Scene] > 0
    for first_index in range(0, ACTION_COUNT, ACTIONS_PER_CHECK):
        driver.drop_file(project_path)
        driver.wait_until_idle()
        for _ in range(min(ACTIONS_PER_CHECK, ACTION_COUNT - first_index)):
            player.play_action()
        player.cancel_dialogs_and_jobs()
        assert not [record.exc_info for record in caplog.records if record.exc_info]  # Unexpected errors.
        driver.error_messages.clear()
        saved_path = tmp_path / f"after-{first_index}.pnet"
        driver.save_project_as(saved_path)
        assert len(load_project(saved_path).project.cameras) == len(driver.project.cameras)
        leaked_counts = count_live_objects(driver, unmodified_path) - initial_counts
        assert not leaked_counts
    print(dict(player.event_counts))
