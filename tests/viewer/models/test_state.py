from dataclasses import replace

import pytest

from tests.support.reconstructed_room import create_camera
from viewer.models.observable import defer_signals, subscribe
from viewer.models.state import AppState
from viewer.models.viewport import InteractionMode, Page


@pytest.fixture
def state(qapp, tmp_path):
    state = AppState(tmp_path / "errors.log")
    cameras = [create_camera((x, 0, 1), (0, 3, 1)) for x in range(3)]
    state.add_cameras("Add", state.project.create_cameras("Camera", cameras))
    return state


def test_defer_signals_hides_partial_updates_from_observers(state):
    observed_frame_ids = []
    subscribe(lambda: observed_frame_ids.append(state.selection.frame_id.value), state.selection.path_index)
    with defer_signals():
        state.selection.select_path(1)
        with defer_signals():
            state.selection.select_path(2)
        state.selection.select_frame(7)
    assert observed_frame_ids == [7]


def test_project_edits_with_one_merge_key_are_one_undo_step(state):
    initial_project, merge_key = state.project.current.value, object()
    for name in "abc":
        state.project.edit_cameras("Rename", [replace(state.project.cameras[0], name=name)], merge_key)
    state.project.undo_stack.undo()
    assert state.project.current.value is initial_project
    state.project.undo_stack.redo()
    assert state.project.cameras[0].name == "c"


def test_undo_restores_the_selection_of_deleted_cameras(state):
    state.selection.select_cameras([3, 2])
    state.project.edit("Delete", state.project.current.value.without_cameras([2, 3]))
    assert state.selection.camera_ids.value == ()
    state.project.undo_stack.undo()
    assert state.selection.camera_ids.value == (3, 2)


def test_undo_of_an_addition_restores_the_previous_selection(state):
    state.selection.select_cameras([2])
    state.add_cameras("Add", state.project.create_cameras("Camera", [state.project.cameras[0].camera]))
    state.project.undo_stack.undo()
    assert state.selection.camera_ids.value == (2,)


def test_look_through_mode_ends_with_its_camera(state):
    state.viewport.set_mode(InteractionMode.LOOK_THROUGH)
    state.project.undo_stack.undo()
    assert state.viewport.mode.value is InteractionMode.SELECT


def test_brush_mode_ends_with_its_page(state):
    state.viewport.show_page(Page.RESULT)
    state.viewport.set_mode(InteractionMode.BRUSH)
    state.viewport.show_page(Page.FRAME)
    assert state.viewport.mode.value is InteractionMode.SELECT


def test_set_mode_stops_playback(state):
    state.viewport.seek(0.5, is_playing=True)
    state.viewport.set_mode(InteractionMode.MEASURE)
    assert not state.viewport.is_playing.value
