import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.window_driver import wait_until


def get_poses(cameras):
    return [camera.camera.world_from_camera for camera in cameras]


def test_add_camera_copies_a_viewpoint_inside_the_room(driver):
    driver.trigger_action("look_through")
    driver.drag(driver.viewport, (300, 200), (320, 200))
    expected_pose = driver.viewport.overlay.projection.camera.world_from_camera

    driver.trigger_action("add_camera")

    assert_allclose(get_poses(driver.project.cameras[2:]), [expected_pose], atol=1e-9)


def test_aim_camera_centers_the_clicked_point(driver):
    pixel = driver.project_to_viewport((2.8, 3.9, 1.3)).round()
    target = driver.viewport.pick_point(pixel)

    driver.trigger_action("aim_camera")
    driver.click(driver.viewport, pixel)

    camera = driver.project.cameras[2].camera
    assert camera.project(target)[0] == pytest.approx((319.5, 239.5), abs=0.5)
    assert driver.state.scene.room_frame.contains(camera.position)


def test_suggest_cameras_uses_the_typed_height_in_one_undo_step(driver):
    driver.trigger_action("suggest_cameras")
    driver.type_text("Cameras", 3, press_enter=False)
    driver.type_text("Above floor", 0.4)
    wait_until(lambda: len(driver.project.cameras) == 5)

    heights = [
        driver.state.scene.room_frame.get_height(camera.camera.position)
        for camera in driver.state.selection.cameras
    ]
    assert heights == pytest.approx([0.4] * 3)
    assert driver.state.project.undo_stack.count() == 1


def test_import_cameras_reads_exported_cameras_and_names_an_invalid_file(driver, tmp_path):
    driver.trigger_action("export_cameras")
    driver.enter_file_path(tmp_path / "cameras.json")
    driver.wait_until_idle()
    driver.trigger_action("import_cameras")
    driver.enter_file_path(tmp_path / "cameras.json")
    wait_until(lambda: len(driver.project.cameras) == 4)
    assert_allclose(get_poses(driver.project.cameras[2:]), get_poses(driver.project.cameras[:2]), atol=1e-9)

    (tmp_path / "invalid.json").write_text("{")
    driver.trigger_action("import_cameras")
    driver.enter_file_path(tmp_path / "invalid.json")
    assert "invalid.json" in driver.dismiss_error()
    assert len(driver.project.cameras) == 4


def test_import_poses_adds_a_camera_per_file(driver, tmp_path):
    poses = get_poses(driver.project.cameras)
    (tmp_path / "poses").mkdir()
    for index, pose in enumerate(poses):
        np.savetxt(tmp_path / f"poses/{index}.txt", pose)

    driver.trigger_action("import_poses")
    driver.enter_file_path(tmp_path / "poses")

    wait_until(lambda: len(driver.project.cameras) == 4)
    assert_allclose(get_poses(driver.project.cameras[2:]), poses, atol=1e-9)
