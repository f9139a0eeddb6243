import time
from itertools import count

from numpy.testing import assert_allclose, assert_array_equal

from core.planning.camera_editing import translate_camera
from core.project.completion import ProjectRunner
from core.synthesis.types import CompletionEvent, Stage
from tests.support.window_driver import wait_until
from viewer.models.results import CameraStatus


def get_statuses(driver):
    return [driver.state.results.get_status(camera) for camera in driver.project.cameras]


def test_stop_job_keeps_intermediate_results(driver):
    # Stopping inside the signal precedes the next event on any machine.
    driver.state.results.by_camera_id.changed.connect(driver.get_action("stop_job").trigger)
    driver.trigger_action("complete_views")
    driver.wait_until_idle()
    assert get_statuses(driver)[0] is CameraStatus.STOPPED
    assert driver.state.results.current_results[0].completed.depth.all()
    assert not driver.state.status.is_busy.value
    assert not driver.state.results.is_completing.value


def test_preview_follows_a_drag_during_a_completion(driver, monkeypatch):
    event = CompletionEvent(Stage.OPTIMIZING, 0.5)
    monkeypatch.setattr(
        ProjectRunner, "complete", lambda *_, **__: (time.sleep(0.01) or (event, {}) for _ in count())
    )
    state, camera = driver.state, driver.project.cameras[0]
    state.project.edit_cameras("Move", [camera.with_camera(translate_camera(camera.camera, (0.1, 0, 0)))])
    driver.get_action("complete_views").trigger()  # While the preview of that move is pending.
    driver.drag_active_camera()
    wait_until(lambda: state.results.previews.value[camera.id].camera is state.selection.active_camera.camera)
    assert state.results.is_completing.value


def test_complete_selection_leaves_other_cameras(driver):
    driver.trigger_action("complete_selection")
    driver.wait_until_idle()
    assert get_statuses(driver) == [CameraStatus.DONE, CameraStatus.NEW]


def test_coverage_of_every_camera_predicts_its_result(driver):
    results, cameras = driver.state.results, driver.project.cameras
    assert not any(map(results.is_coverage_upper_bound, cameras))
    predicted_fractions = list(map(results.get_coverage, cameras))
    driver.complete_views()
    assert_allclose(list(map(results.get_coverage, cameras)), predicted_fractions, atol=0.1)


def test_results_are_stale_after_a_setting_changes(driver):
    driver.complete_views()
    driver.select_option("Preset", "Draft")
    assert get_statuses(driver) == [CameraStatus.STALE] * 2
    assert not driver.get_action("export_views").isEnabled()
    driver.trigger_action("undo")
    assert get_statuses(driver) == [CameraStatus.DONE] * 2


def test_completion_gives_no_current_result_to_concurrently_edited_camera(driver):
    driver.trigger_action("complete_views")
    driver.trigger_action("delete_cameras")
    driver.click_row("Cameras", 0)
    driver.type_text("X", 3.8)
    driver.wait_until_idle()
    assert len(driver.project.cameras) == 1
    assert not driver.state.results.current_results


def test_completion_is_canceled_by_opening_another_scan(driver, shared_scan_path):
    driver.trigger_action("complete_views")
    driver.drop_file(shared_scan_path)
    if driver.active_window is not driver.window:
        driver.click("Discard")
    wait_until(lambda: driver.project.scene_path == shared_scan_path)
    driver.wait_until_idle()
    assert not driver.state.results.by_camera_id.value
    assert not driver.state.results.is_completing.value


def test_completion_names_a_camera_without_coverage(driver):
    driver.type_text("Z", 500)
    driver.trigger_action("complete_views")
    assert "Sofa" in driver.dismiss_error()


def test_paper_preset_downloads_only_after_confirmation(driver):
    driver.select_option("Preset", "Paper")
    driver.drag_active_camera()
    assert not driver.state.results.is_completing.value
    driver.trigger_action("complete_views")
    assert "VGG16 (553 MB)" in driver.wait_for_dialog().text()
    assert not driver.state.status.is_busy.value
    driver.click("Download")
    wait_until(lambda: driver.error_messages)
    assert "HF_HUB_OFFLINE" in driver.dismiss_error()


def test_auto_completion_follows_a_drag_and_undo_restores_the_previous_result(driver):
    driver.complete_views()
    initial_results = driver.state.results.current_results
    driver.drag_active_camera()
    driver.wait_until_idle()
    moved_result, other_result = driver.state.results.current_results
    assert moved_result.finished
    assert_array_equal(moved_result.completed.camera.position, driver.project.cameras[0].camera.position)
    assert other_result is initial_results[1]
    driver.trigger_action("undo")
    assert driver.state.results.current_results == initial_results
    driver.trigger_action("redo")
    assert driver.state.results.current_results[0] is moved_result


def test_auto_completion_is_canceled_by_a_camera_drag_but_not_by_navigation(driver):
    state = driver.state

    def begin_drag(x: float | None):
        """Without processing events, so that the completion cannot finish."""
        state.viewport.set_dragging(True)
        if x is not None:
            camera = state.selection.active_camera
            state.project.edit_cameras(
                "Move", [camera.with_camera(translate_camera(camera.camera, (x, 0, 0)))]
            )

    begin_drag(0.1)
    state.viewport.set_dragging(False)
    begin_drag(None)
    assert state.results.is_completing.value
    begin_drag(0.1)
    assert not state.results.is_completing.value
    state.viewport.set_dragging(False)
    driver.wait_until_idle()
    assert get_statuses(driver) == [CameraStatus.DONE, CameraStatus.NEW]
