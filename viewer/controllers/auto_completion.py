"""Completing the cameras that a drag moved, once it ends."""

from viewer.controllers.completion import CompletionController
from viewer.models.observable import subscribe
from viewer.models.state import AppState


class AutoCompletionController:
    def __init__(self, state: AppState, completion: CompletionController) -> None:
        self._state, self._completion = state, completion
        self._moved_ids: set[int] = set()  # Not submitted yet.
        self._submitted_ids: set[int] = set()
        self.is_enabled = True
        subscribe(self._track_drag, state.project.current)
        subscribe(self._start_if_idle, state.viewport.is_dragging, state.results.is_completing)
        subscribe(self._reset, state.scene.current)

    def _track_drag(self) -> None:
        """Navigation also counts as dragging, but does not edit the project."""
        if self.is_enabled and self._state.viewport.is_dragging.value:
            self._moved_ids.update(self._state.selection.camera_ids.value, self._submitted_ids)
            self._completion.cancel_automatic()

    def _start_if_idle(self) -> None:
        state = self._state
        if state.results.is_completing.value:
            return
        self._submitted_ids = set()
        if state.viewport.is_dragging.value:
            return
        cameras = filter(None, map(state.project.get_camera, self._moved_ids))
        camera_ids = {camera.id for camera in cameras if not state.results.get_current_result(camera)}
        self._moved_ids = set()
        model = self._completion.required_model
        if camera_ids and self.is_enabled and not (model and model.get_download_size()):
            self._submitted_ids = camera_ids
            self._completion.start_automatic(camera_ids)

    def _reset(self) -> None:
        self._moved_ids = set()
