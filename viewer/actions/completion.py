"""Completing views, and choosing the denoiser's weights."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from core.project.completion import get_pending_camera_ids
from viewer.actions.context import ActionContext
from viewer.controllers.auto_completion import AutoCompletionController
from viewer.controllers.completion import CompletionController
from viewer.dialogs.file_dialogs import request_open_path
from viewer.dialogs.message_boxes import confirm_download

AUTO_COMPLETE_KEY = "auto_complete"


class CompletionActions:
    def __init__(
        self,
        context: ActionContext,
        completion: CompletionController,
        auto_completion: AutoCompletionController,
    ) -> None:
        self._window, self._jobs, self._preferences = context.window, context.jobs, context.preferences
        self._completion, self._auto_completion = completion, auto_completion
        state = self._state = context.state
        auto_completion.is_enabled = context.preferences.get_json(AUTO_COMPLETE_KEY, True)

        register = context.registry.register
        register(
            "complete_views",
            self._complete_pending,
            lambda: state.project.cameras and not completion.is_running_on_request,
        )
        register(
            "complete_selection",
            lambda: self._complete_cameras(state.selection.camera_ids.value),
            lambda: state.selection.camera_ids.value and not completion.is_running_on_request,
        )
        register(
            "toggle_auto_completion",
            self._toggle_auto_completion,
            is_checked=lambda: auto_completion.is_enabled,
        )
        register("stop_job", self._stop_job, lambda: state.status.is_busy.value)
        register("choose_weights", self._request_weights, lambda: state.scene.loaded.value)
        register(
            "use_default_weights",
            partial(self._set_weights, None),
            lambda: state.project.current.value.settings.weights,
        )

    def _complete_pending(self) -> None:
        """Complete the cameras that need it; if none does, complete all of them again."""
        project = self._state.project.current.value
        pending_ids = get_pending_camera_ids(project, self._state.results.by_camera_id.value)
        self._complete_cameras(pending_ids or [camera.id for camera in project.cameras])

    def _complete_cameras(self, camera_ids: Collection[int]) -> None:
        confirm_download(
            self._window, self._completion.required_model, partial(self._completion.start, camera_ids)
        )

    def _toggle_auto_completion(self) -> None:
        self._auto_completion.is_enabled = not self._auto_completion.is_enabled
        self._preferences.set_json(AUTO_COMPLETE_KEY, self._auto_completion.is_enabled)

    def _stop_job(self) -> None:
        self._jobs.stop_newest_job()
        self._state.status.show_message("Stopped.")

    def _request_weights(self) -> None:
        request_open_path(
            self._window, "Choose denoiser weights", self._set_weights, "Weights (*.safetensors)"
        )

    def _set_weights(self, path: Path | None) -> None:
        self._state.project.edit_settings("Change weights", weights=path)
