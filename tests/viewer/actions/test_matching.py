import shutil
import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from core.localization import keyframe_database
from core.project.project_scene import load_project_scene
from core.project.storage import load_project
from tests.support.fake_models import LABELS, assert_poses_close, install_fake_resnet18, render_query_image
from tests.support.scan_writers import LOST_POSE, create_frames, write_file
from tests.support.window_driver import wait_until
from viewer.models.viewport import InteractionMode, Page

FRAME_ID = 15


@pytest.fixture
def fake_model(tmp_path, monkeypatch):
    install_fake_resnet18(monkeypatch, tmp_path / "cache")


@pytest.fixture
def image_path(tmp_path):
    return write_file(tmp_path / "<i>query.jpg", render_query_image(FRAME_ID)[0])


def drag_region(driver, view_name: str) -> None:
    view = driver.find_widget(view_name)
    center = np.array(view.get_image_rect().center().toTuple())
    driver.drag(view, center + 50, center - 50)


def test_localize_image_confirms_the_download_with_its_size(driver, image_path):
    driver.drop_file(image_path)
    assert "ResNet-18 (47 MB)" in driver.wait_for_dialog().text()
    driver.click("Cancel")
    assert not driver.state.status.is_busy.value


def test_localize_image_adds_a_camera_and_rejects_another_room(driver, fake_model, image_path, tmp_path):
    driver.drop_file(image_path)
    driver.wait_for_dialog()
    assert "<i>query.jpg" in driver.get_label_text()
    driver.click("Close")
    camera = driver.state.selection.active_camera
    assert camera.name == "<i>query"
    assert_poses_close(camera.camera.world_from_camera, render_query_image(FRAME_ID)[1].world_from_camera)

    driver.trigger_action("localize_image")
    driver.enter_file_path(write_file(tmp_path / "other.png", create_frames()[0].color))
    wait_until(lambda: driver.error_messages)
    assert "another room" in driver.dismiss_error()
    assert len(driver.project.cameras) == 3


def test_localize_image_can_be_stopped(driver, fake_model, image_path, monkeypatch):
    is_stopped, compute_descriptors, thread_names = (
        threading.Event(),
        keyframe_database.compute_dense_descriptors,
        [],
    )

    def block_until_stopped(*arguments):
        thread_names.append(threading.current_thread().name)
        is_stopped.wait()
        return compute_descriptors(*arguments)

    monkeypatch.setattr(keyframe_database, "compute_dense_descriptors", block_until_stopped)
    try:
        driver.drop_file(image_path)
        wait_until(lambda: thread_names)
        driver.trigger_action("stop_job")
    finally:
        is_stopped.set()
    driver.wait_until_idle()
    assert thread_names == ["engine"]
    assert len(driver.project.cameras) == 2


def test_recognition_model_is_read_from_the_chosen_directory(driver, fake_model, image_path, tmp_path):
    driver.trigger_action("choose_recognition_model")
    driver.enter_file_path(tmp_path / "scans")
    driver.drop_file(image_path)
    assert "model.safetensors" in driver.dismiss_error()
    driver.trigger_action("download_recognition_model")
    driver.drop_file(image_path)
    driver.wait_for_dialog()
    assert len(driver.project.cameras) == 3


def test_recover_frames_adds_accepted_frames_as_one_undo_step(launch_window, fake_model, scan_path, tmp_path):
    color, camera = render_query_image(FRAME_ID)
    color = np.array(Image.fromarray(color).reduce(2))
    for frame_id, image in {20: color, 21: color, 22: np.full_like(color, 90)}.items():
        write_file(scan_path / f"color/{frame_id}.png", image)
        write_file(scan_path / f"pose/{frame_id}.txt", LOST_POSE)
        shutil.copy(scan_path / f"depth/{FRAME_ID}.png", scan_path / f"depth/{frame_id}.png")
    initial_files = {path: path.read_bytes() for path in scan_path.rglob("*.*")}
    driver = launch_window(scan_path)

    driver.trigger_action("recover_frames")
    driver.wait_for_dialog()
    assert "Localized 2 of 3 lost frames" in driver.get_label_text()
    driver.click_row("Localized frames", 1)
    driver.press_keys("Space")
    driver.click("Accept")
    driver.wait_until_idle()
    assert sorted(driver.scene.skipped_frames) == [21, 22]
    assert_poses_close(driver.scene.cameras[20].world_from_camera, camera.world_from_camera, 0.1)
    driver.save_project_as(tmp_path / "recovered.pnet")
    assert 20 in load_project_scene(load_project(tmp_path / "recovered.pnet").project).frame_ids

    for keys, is_expected in (("Ctrl+Z", False), ("Ctrl+Y", True)):
        driver.press_keys(keys)
        driver.wait_until_idle()
        assert (20 in driver.scene.frame_ids) == is_expected
        assert (20 in driver.state.scene.displayed_point_cloud.fine.frame_ids) == is_expected
    assert {path: path.read_bytes() for path in scan_path.rglob("*.*")} == initial_files


def test_recognize_region_labels_it_and_lists_other_frames(driver, fake_model):
    driver.state.selection.select_frame(FRAME_ID)
    driver.trigger_action("show_frame_page")
    driver.wait_until_idle()
    driver.trigger_action("recognize_region")
    driver.press_keys("Esc")
    assert driver.state.viewport.page.value is Page.FRAME
    assert driver.state.viewport.mode.value is InteractionMode.SELECT

    driver.trigger_action("recognize_region")
    drag_region(driver, "Scan frame")
    labels = [label for label in driver.wait_for_dialog().findChildren(QLabel) if label.text() in LABELS]
    assert [label.textFormat() for label in labels] == [Qt.TextFormat.PlainText] * 5
    frame_list = driver.find_widget("Observations")
    frame_ids = frame_list.list_model.keys
    assert FRAME_ID not in frame_ids
    driver.click_row("Observations", 0)
    driver.double_click(frame_list.viewport(), frame_list.visualRect(frame_list.currentIndex()).center())
    assert driver.state.selection.frame_id.value == frame_ids[0]


def test_recognize_region_aims_a_camera_at_a_region_of_a_result(driver, fake_model):
    driver.trigger_action("show_result_page")
    view = driver.state.results.previews.value[1].draft_view
    height, width = view.depth.shape
    target = view.camera.unproject(view.depth)[height // 2, width // 2]
    driver.press_keys("Shift+F")
    drag_region(driver, "Result")
    driver.wait_for_dialog()
    driver.click("Aim a camera at it")
    camera = driver.state.selection.active_camera.camera
    assert len(driver.project.cameras) == 3
    assert np.abs(camera.project(target)[0] - (camera.intrinsics.cx, camera.intrinsics.cy)).max() < 100
