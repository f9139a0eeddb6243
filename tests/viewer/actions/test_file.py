import os
import shutil
from dataclasses import replace

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from core.project.storage import load_project, save_project
from main import main
from tests.support.window_driver import wait_until


def get_first_camera_x(project) -> float:
    return project.cameras[0].camera.position[0]


def modify_externally(path) -> bytes:
    project = load_project(path).project
    save_project(path, replace(project, cameras=project.cameras[:1]), {})
    return path.read_bytes()


def wait_for_autosave(tmp_path):
    return wait_until(lambda: next((tmp_path / "settings").rglob("*.pnet"), None)).parent


def simulate_crash(driver, recovery_directory):
    shutil.copytree(recovery_directory, recovery_directory.with_name("crashed"))  # The copy has no lock.
    driver.window.force_close()


def test_relaunch_restores_results_layout_viewpoint_and_recent_files(
    driver, launch_window, shared_scan_path, tmp_path
):
    driver.select_option("Preset", "Draft")
    driver.complete_views()
    assert driver.window.isWindowModified()
    driver.save_project_as(tmp_path / "a & b.pnet")
    assert not driver.window.isWindowModified()
    driver.drag(driver.window.workspace.handle(1), (0, 300), (40, 300))
    driver.trigger_action("show_top_view")
    driver.trigger_action("toggle_culling")
    expected_width, expected_color = (
        driver.window.workspace.sizes()[0],
        driver.state.results.current_results[0].completed.color,
    )
    expected_pose = driver.state.viewport.orbit_camera.value.world_from_camera
    driver.press_keys("Ctrl+Q")
    assert not driver.window.isVisible()

    driver = launch_window(shared_scan_path)
    assert driver.window.workspace.sizes()[0] == expected_width
    assert not driver.state.viewport.display.value.cull_back_faces
    menu = driver.window.file_actions.recent_menu
    menu.popup(driver.window.pos())
    driver.click_menu_item(menu, next(action for action in menu.actions() if "a && b" in action.text()))
    wait_until(lambda: driver.state.results.current_results)
    driver.wait_until_idle()
    assert_array_equal(driver.state.results.current_results[0].completed.color, expected_color)
    assert_allclose(driver.state.viewport.orbit_camera.value.world_from_camera, expected_pose, atol=0.03)
    assert not driver.state.is_modified


def test_quit_commits_a_pending_edit_and_offers_to_save(driver, project_path):
    driver.type_text("X", 1.7, press_enter=False)
    driver.press_keys("Ctrl+Q")
    driver.click("Cancel")
    assert driver.window.isVisible()
    driver.press_keys("Ctrl+Q")
    driver.click("Save")
    wait_until(lambda: not driver.window.isVisible())
    assert get_first_camera_x(load_project(project_path).project) == 1.7


def test_save_failure_keeps_the_window_open(driver, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    driver.type_text("X", 1.7)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        driver.press_keys("Ctrl+Q")
        driver.click("Save")
        assert "No space left" in driver.dismiss_error()
    assert driver.window.isVisible()
    assert driver.state.is_modified


def test_save_dialogs_confirm_the_path_with_its_appended_suffix(driver, tmp_path):
    for action_id, suffix in (("export_cameras", ".json"), ("save_project_as", ".pnet")):
        existing_path = tmp_path / f"study{suffix}"
        existing_path.write_text("existing")
        driver.trigger_action(action_id)
        driver.enter_file_path(tmp_path / "study")
        assert str(existing_path) in driver.wait_for_dialog().text()
        driver.click("Cancel")
        driver.wait_until_idle()
        assert existing_path.read_text() == "existing"
    driver.trigger_action("save_project_as")
    driver.enter_file_path(tmp_path / "study")
    driver.click("Replace")
    driver.wait_until_idle()
    assert len(load_project(tmp_path / "study.pnet").project.cameras) == 2


def test_save_confirms_only_when_the_file_changed_on_disk(driver, project_path):
    for x in (1.6, 1.7):
        driver.type_text("X", x)
        driver.trigger_action("save_project")
        wait_until(lambda: not driver.state.is_modified)
    external_content = modify_externally(project_path)
    driver.type_text("X", 1.8)
    driver.trigger_action("save_project")
    assert "changed on disk" in driver.wait_for_dialog().text()
    assert project_path.read_bytes() == external_content
    driver.click("Overwrite")
    wait_until(lambda: not driver.state.is_modified)
    assert get_first_camera_x(load_project(project_path).project) == pytest.approx(1.8)


def test_autosave_is_recovered_only_after_a_crash(driver, launch_window, project_path, tmp_path):
    driver.type_text("X", 1.7)
    recovery_directory = wait_for_autosave(tmp_path)
    concurrent_driver = launch_window(project_path)
    assert concurrent_driver.active_window is concurrent_driver.window
    concurrent_driver.window.close()
    simulate_crash(driver, recovery_directory)

    driver = launch_window(project_path)
    driver.click("Recover")
    wait_until(lambda: get_first_camera_x(driver.project) == 1.7)
    assert driver.state.is_modified
    driver.trigger_action("save_project")
    wait_until(lambda: not driver.state.is_modified)
    assert get_first_camera_x(load_project(project_path).project) == 1.7
    driver.window.close()
    assert not list((tmp_path / "settings/recovery").iterdir())


def test_save_of_recovered_changes_detects_a_change_since_the_crash(
    driver, launch_window, project_path, tmp_path
):
    driver.type_text("X", 1.7)
    simulate_crash(driver, wait_for_autosave(tmp_path))
    modify_externally(project_path)
    driver = launch_window(project_path)
    driver.click("Recover")
    wait_until(lambda: len(driver.project.cameras) == 2)
    driver.trigger_action("save_project")
    assert "changed on disk" in driver.wait_for_dialog().text()


def test_saved_project_exports_the_same_views_from_the_command_line(driver, tmp_path):
    driver.complete_views()
    driver.trigger_action("lock_results")
    driver.click_row("Cameras", 1)
    driver.type_text("X", 3.8)
    driver.complete_views()
    driver.save_project_as(tmp_path / "a.pnet")
    assert main(["complete", str(tmp_path / "a.pnet"), "--out", str(tmp_path / "views")]) == 0
    for index, result in enumerate(driver.state.results.current_results):
        assert_array_equal(Image.open(tmp_path / f"views/color/{index}.png"), result.completed.color)


def test_open_confirms_an_edit_made_while_the_next_scan_loads(driver, shared_scan_path):
    driver.drop_file(shared_scan_path)
    driver.get_action("duplicate_cameras").trigger()  # Before any event of the read worker is processed.
    assert "Save your changes" in driver.wait_for_dialog().text()
    assert len(driver.project.cameras) == 3
    driver.click("Discard")
    wait_until(lambda: driver.project.scene_path == shared_scan_path)


def test_save_works_after_the_scan_is_deleted(driver, scan_path, tmp_path, caplog):
    shutil.rmtree(scan_path)
    driver.type_text("X", 1.7)
    driver.state.selection.select_frame(9)
    driver.wait_until_idle()
    driver.save_project_as(tmp_path / "rescued.pnet")
    assert get_first_camera_x(load_project(tmp_path / "rescued.pnet").project) == 1.7
    assert not caplog.records


def test_open_file_loads_a_project(launch_window, shared_scan_path, project_path):
    driver = launch_window(shared_scan_path)
    driver.trigger_action("open_file")
    driver.enter_file_path(project_path)
    wait_until(lambda: driver.state.project.file_path.value == project_path)
    assert [camera.name for camera in driver.project.cameras] == ["Sofa", "Shelves"]
