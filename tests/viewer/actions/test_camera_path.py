import av
import numpy as np
from numpy.testing import assert_allclose

from core.datasets.loader import load_scene
from tests.support.window_driver import wait_until
from viewer.models.viewport import InteractionMode


def test_play_path_ends_with_the_engine_view_of_the_last_keyframe(driver):
    state = driver.state
    driver.trigger_action("add_path")
    driver.trigger_action("add_keyframes")
    assert state.selection.path.keyframe_ids == (1, 2, 1)
    state.project.edit_path("Change duration", state.selection.path, duration_seconds=0.3)
    driver.trigger_action("play_path")
    wait_until(lambda: not state.viewport.is_playing.value)
    driver.wait_until_idle()
    assert_allclose(
        state.results.playback_view.value.camera.position, driver.project.cameras[0].camera.position
    )
    assert state.results.playback_view.value.depth.all()
    driver.press_keys("Esc")
    assert state.viewport.mode.value is InteractionMode.SELECT
    assert state.results.playback_view.value is None


def test_add_orbit_path_is_one_undo_step(driver):
    initial_project = driver.project
    driver.trigger_action("add_orbit_path")
    driver.click(driver.viewport, driver.project_to_viewport((3.9, 1.7, 0)))
    driver.type_text("Radius", 1)
    keyframes = driver.project.get_keyframes(driver.state.selection.path)
    positions = np.array([keyframe.camera.position for keyframe in keyframes])
    assert_allclose(np.linalg.norm(positions - positions.mean(axis=0), axis=1), [1] * 8)
    assert_allclose(positions.mean(axis=0)[:2], (3.9, 1.7), atol=0.06)
    driver.trigger_action("undo")
    assert driver.project is initial_project


def test_delete_path_keeps_its_cameras(driver):
    driver.trigger_action("add_path")
    driver.trigger_action("delete_path")
    assert not driver.project.paths
    assert len(driver.project.cameras) == 2


def test_path_exports_write_every_frame(driver, tmp_path):
    driver.complete_views()
    driver.trigger_action("add_path")
    driver.state.project.edit_path("Change timing", driver.state.selection.path, duration_seconds=1, fps=5)
    driver.trigger_action("export_video")
    driver.click("Export…")
    driver.enter_file_path(tmp_path / "tour.mp4")
    driver.wait_until_idle()
    results = driver.state.results.current_results
    with av.open(tmp_path / "tour.mp4") as video:
        assert len(list(video.decode(video=0))) == 5

    driver.trigger_action("export_frames")
    driver.type_text("Output directory", tmp_path / "frames")
    driver.wait_until_idle()
    assert driver.state.results.current_results == results
    exported_scene = load_scene(tmp_path / "frames")
    assert len(exported_scene.frame_ids) == 5
    assert exported_scene.read_frame(2).depth.all()
    assert np.abs(exported_scene.read_frame(0).color.astype(int) - results[0].completed.color).mean() < 6
