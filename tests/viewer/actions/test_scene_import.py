import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QRadioButton

from tests.support.reconstructed_room import INTRINSICS, get_frames
from tests.support.window_driver import wait_until

RED_TRIANGLE_PLY = """ply
format ascii 1.0
element vertex 3
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
element face 1
property list uchar int vertex_indices
end_header
0 0 0 255 0 0
5 0 0 255 0 0
2 4 0 255 0 0
3 0 1 2
"""


def get_red_fraction(driver) -> float:
    red, green, blue = np.moveaxis(driver.capture_canvas(), -1, 0)
    return ((red > 128) & (green == 0) & (blue == 0)).mean()


@pytest.mark.parametrize("file_name", ["<b>corrupted.sens", "corrupted.pnet"])
def test_load_error_is_shown_and_keeps_the_open_project(driver, tmp_path, file_name):
    expected_project = driver.project
    (tmp_path / file_name).write_bytes(b"\xff" * 300)
    driver.drop_file(tmp_path / file_name)
    assert driver.wait_for_dialog().textFormat() == Qt.TextFormat.PlainText
    assert file_name in driver.dismiss_error()
    assert driver.project is expected_project


def test_load_requests_missing_intrinsics(launch_window, scan_path):
    shutil.rmtree(scan_path / "intrinsic")
    driver = launch_window(scan_path)
    assert "160 x 120" in driver.get_label_text()
    assert not driver.find_widget("Open").isEnabled()
    driver.type_text("fx", 125, press_enter=False)
    driver.type_text("fy", 125)
    assert wait_until(lambda: driver.scene).cameras[0].intrinsics == INTRINSICS


def test_load_requests_a_missing_depth_unit(launch_window, scan_path):
    for frame_id, frame in get_frames().items():
        (scan_path / f"depth/{frame_id}.png").unlink()
        np.save(scan_path / f"depth/{frame_id}.npy", frame.depth * 1000)
    driver = launch_window(scan_path)
    driver.select_option("Depth unit", "Millimeters")
    driver.click("Open")
    assert_allclose(wait_until(lambda: driver.scene).read_frame(0).depth, get_frames()[0].depth, atol=1e-3)


def test_load_offers_interpretations_of_an_inconsistent_scan(launch_window, scan_path):
    for pose_path in (scan_path / "pose").iterdir():
        pose = np.loadtxt(pose_path)
        pose[:3, 3] *= 2.7
        np.savetxt(pose_path, pose)
    driver = launch_window(scan_path)
    assert not driver.find_widget("Open").isEnabled()
    button = driver.wait_for_dialog().findChildren(QRadioButton)[-1]
    driver.click(button, (8, button.height() // 2))
    driver.click("Open")
    wait_until(lambda: driver.scene)
    assert driver.project.calibration_overrides.skip_validation


def test_load_offers_a_choice_of_scans_and_shows_names_as_text(launch_window, scan_path):
    other_path = shutil.copytree(scan_path, scan_path.with_name("<h1>study"))
    driver = launch_window(scan_path.parent)
    driver.type_text("Search", "STUDY")
    wait_until(lambda: driver.scene)
    assert driver.project.scene_path == other_path
    assert "<h1>study" in driver.get_label_text()
    assert {label.textFormat() for label in driver.window.findChildren(QLabel)} == {Qt.TextFormat.PlainText}


def test_load_requests_the_path_of_a_moved_scan(launch_window, project_path, scan_path):
    moved_path = scan_path.rename(scan_path.with_name("moved"))
    driver = launch_window(project_path)
    driver.click("Find directory…")
    driver.enter_file_path(moved_path)
    wait_until(lambda: driver.scene)
    assert driver.project.scene_path == moved_path
    assert len(driver.project.cameras) == 2
    assert driver.state.is_modified


def test_load_reports_skipped_frames(launch_window, scan_path):
    (scan_path / "depth/4.png").write_text("corrupted")
    assert "19 frames" in launch_window(scan_path).get_label_text()


def test_load_shows_the_mesh_of_a_scan(launch_window, scan_path):
    (scan_path / "room_vh_clean_2.ply").write_text(RED_TRIANGLE_PLY)
    driver = launch_window(scan_path)
    assert get_red_fraction(driver) > 0.03
    driver.state.viewport.update_display(show_mesh=False)
    assert get_red_fraction(driver) < 0.001


def test_load_keeps_the_point_cloud_when_the_mesh_is_invalid(launch_window, scan_path):
    (scan_path / "room_vh_clean_2.ply").write_text(RED_TRIANGLE_PLY.replace("vertex 3", "vertex 9000000000"))
    driver = launch_window(scan_path)
    assert "room_vh_clean_2.ply" in driver.dismiss_error()
    assert driver.capture_canvas().std(axis=(0, 1)).min() > 20
