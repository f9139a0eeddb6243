"""Playing a camera path, and rendering the engine's view at the playhead."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QElapsedTimer, QTimer

from core.project.path_export import create_path_renderer
from viewer.controllers.runner_provider import RunnerProvider
from viewer.jobs.job_manager import JobManager
from viewer.jobs.latest_value_job import LatestValueJob
from viewer.jobs.progress_job import ProgressJob
from viewer.models.observable import subscribe
from viewer.models.state import AppState
from viewer.models.viewport import InteractionMode

if TYPE_CHECKING:
    from core.synthesis.path_rendering import PathRenderer

TICK_INTERVAL_MS = 30
MAX_PLAYBACK_PIXEL_COUNT = 640 * 480


class PlaybackController:
    """The playhead follows the clock; frames that the engine cannot render in time are skipped."""

    def __init__(self, state: AppState, jobs: JobManager, runners: RunnerProvider) -> None:
        self._state, self._jobs, self._runners = state, jobs, runners
        self._renderer: PathRenderer | None = None
        self._renderer_key: tuple[object, ...] | None = None
        self._renderer_job: ProgressJob[PathRenderer] | None = None
        self._clock = QElapsedTimer()
        self._timer = QTimer(interval=TICK_INTERVAL_MS)
        self._timer.timeout.connect(self._advance_playhead)
        viewport = state.viewport
        subscribe(self._update_timer, viewport.is_playing)
        subscribe(self._update_renderer, viewport.mode, state.selection.path_index, state.project.current)
        self._frame_job = LatestValueJob(
            jobs.engine_worker,
            (viewport.mode, viewport.playhead, state.project.current),
            lambda: (self._renderer, viewport.playhead.value) if self._renderer and self._is_active else None,
            lambda renderer, playhead: (renderer, renderer.render_frame(playhead)),
            lambda frame: (
                state.results.set_playback_view(frame[1])
                if frame[0] is self._renderer and self._is_active
                else None
            ),
        )

    @property
    def _is_active(self) -> bool:
        return self._state.viewport.mode.value is InteractionMode.PLAYBACK

    def toggle_playing(self) -> None:
        viewport = self._state.viewport
        if viewport.is_playing.value:
            viewport.seek(viewport.playhead.value)
        else:
            viewport.seek(viewport.playhead.value % 1, is_playing=True)

    def _update_timer(self) -> None:
        if self._state.viewport.is_playing.value:
            self._clock.start()
            self._timer.start()
        else:
            self._timer.stop()

    def _advance_playhead(self) -> None:
        viewport, path = self._state.viewport, self._state.selection.path
        elapsed_seconds = self._clock.restart() / 1000
        if path and not self._renderer_job:  # The playhead waits for the renderer.
            fraction = viewport.playhead.value + elapsed_seconds / path.duration_seconds
            viewport.seek(fraction % 1 if path.closed else min(fraction, 1.0), path.closed or fraction < 1)

    def _update_renderer(self) -> None:
        """The renderer is reused until the project or the selected path changes."""
        state = self._state
        project, path = state.project.current.value, state.selection.path
        is_outdated = (project, path) != self._renderer_key
        if is_outdated or not self._is_active:
            state.results.set_playback_view(None)
            if self._renderer_job:
                self._renderer_job.stop()
        if is_outdated:
            self._renderer = self._renderer_key = None
        if path and self._is_active and not (self._renderer or self._renderer_job):
            intrinsics = project.get_keyframes(path)[0].camera.intrinsics.limit_pixel_count(
                MAX_PLAYBACK_PIXEL_COUNT
            )
            size, results = (intrinsics.width, intrinsics.height), state.results.by_camera_id.value
            self._renderer_key = project, path
            self._renderer_job = self._jobs.start_job(
                self._jobs.engine_worker,
                "Preparing playback",
                create_path_renderer(self._runners.get_runner(), project, results, path, size),
                on_value=self._set_renderer,
                on_end=self._release_job,
            )

    def _set_renderer(self, renderer: PathRenderer) -> None:
        self._renderer = renderer
        self._frame_job.refresh()

    def _release_job(self) -> None:
        self._renderer_job = None
