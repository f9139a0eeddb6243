"""Low-resolution previews: the partial view while a camera moves, and a draft once it stops.

Only the draft predicts the result's measured fraction, because the denoiser discards unreliable pixels.
"""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QTimer

from core.errors import InputError
from core.geometry.camera import Camera
from core.project.completion import ProjectRunner
from core.project.model import Project, VirtualCamera, is_same_camera
from core.synthesis.types import CompletionEvent, CompletionRequest, ViewRequest
from viewer.controllers.runner_provider import RunnerProvider
from viewer.jobs.job_manager import JobManager
from viewer.jobs.worker import Job
from viewer.models.observable import subscribe
from viewer.models.results import Preview
from viewer.models.state import AppState

PREVIEW_PIXEL_COUNT = 320 * 240
MAX_PREVIEW_COUNT = 200  # Later cameras have a preview only while they are active.
DRAFT_DELAY_MS = 200  # During a drag, a draft starts once the camera has been still for this long.


@dataclass(frozen=True)
class PreviewRequest:
    camera: VirtualCamera
    is_coarse: bool = False
    partial_preview: Preview | None = None  # If set, the request adds the draft to it.


class PreviewController:
    """Renders one preview at a time, starting with the active camera."""

    def __init__(self, state: AppState, jobs: JobManager, runners: RunnerProvider) -> None:
        self._state, self._jobs, self._runners = state, jobs, runners
        self._job: Job | None = None
        self._request: PreviewRequest | None = None
        self._draft_timer = QTimer(singleShot=True, interval=DRAFT_DELAY_MS)
        self._draft_timer.timeout.connect(self._submit_next_request)
        subscribe(lambda: self._draft_timer.start(), state.project.current)
        subscribe(
            self._submit_next_request,
            state.scene.current,
            state.project.current,
            state.selection.camera_ids,
            state.viewport.is_dragging,
        )
        subscribe(self._resubmit_request, state.results.is_completing)

    def _resubmit_request(self) -> None:
        """The worker runs its newest job, so an older preview would wait for the whole completion."""
        if self._job:
            self._job.cancel()
        self._submit_next_request()

    def _submit_next_request(self) -> None:
        if self._job and self._job.is_active:
            if (
                not (self._request and self._request.partial_preview)
                or self._request == self._get_next_request()
            ):
                return
            self._job.cancel()  # A draft must not delay a more urgent preview.
        self._job, self._request = None, self._get_next_request()
        if request := self._request:
            self._job = self._jobs.engine_worker.submit(
                _render_preview(self._runners.get_runner(), self._state.project.current.value, request),
                on_event=partial(self._store_preview, request.camera.id),
                on_success=self._submit_next_request,
            )

    def _list_previewed_cameras(self) -> list[VirtualCamera]:
        cameras = self._state.selection.active_camera, *self._state.project.cameras[:MAX_PREVIEW_COUNT]
        return list(filter(None, cameras))

    def _get_next_request(self) -> PreviewRequest | None:
        """The order is: the active camera's views, the other partial views, the other drafts."""
        state, active_camera = self._state, self._state.selection.active_camera
        if not state.scene.loaded.value:
            return None
        if active_camera and (request := self._get_camera_request(active_camera)):
            return request
        if state.viewport.is_dragging.value or state.results.is_completing.value:
            return None
        requests = filter(None, map(self._get_camera_request, self._list_previewed_cameras()))
        return min(requests, key=lambda request: request.partial_preview is not None, default=None)

    def _get_camera_request(self, camera: VirtualCamera) -> PreviewRequest | None:
        state, is_dragging = self._state, self._state.viewport.is_dragging.value
        if state.results.get_current_result(camera):
            return None
        preview = state.results.previews.value.get(camera.id)
        if not preview or not _is_up_to_date(preview, camera.camera, state.project.current.value):
            return PreviewRequest(camera, is_coarse=is_dragging)
        is_draft_deferred = state.results.is_completing.value or (
            is_dragging and self._draft_timer.isActive()
        )
        if preview.draft_view or preview.error_message or is_draft_deferred:
            return None
        return PreviewRequest(camera, partial_preview=preview)

    def _store_preview(self, camera_id: int, preview: Preview | None) -> None:
        if preview is None:
            return
        # Stored even if the camera has moved since: during a drag it always has.
        previews = {**self._state.results.previews.value, camera_id: preview}
        retained_ids = previews.keys() & {camera.id for camera in self._list_previewed_cameras()}
        self._state.results.set_previews({camera_id: previews[camera_id] for camera_id in retained_ids})


def _is_up_to_date(preview: Preview, camera: Camera, project: Project) -> bool:
    return (
        is_same_camera(preview.camera, camera)
        and preview.project.frame_masks is project.frame_masks
        and preview.project.recovered_poses is project.recovered_poses
        and preview.project.preview_settings == project.preview_settings
    )


def generate_draft_events(
    runner: ProjectRunner, project: Project, camera: Camera, name: str = ""
) -> Generator[CompletionEvent]:
    """Complete `camera` alone with the draft preset, at the preview resolution."""
    views = (ViewRequest(_limit_resolution(camera), name),)
    return runner.engine.complete(CompletionRequest(views, project.preview_settings, project.frame_masks))


def _limit_resolution(camera: Camera) -> Camera:
    return camera.with_intrinsics(camera.intrinsics.limit_pixel_count(PREVIEW_PIXEL_COUNT))


def _render_preview(
    runner: ProjectRunner, project: Project, request: PreviewRequest
) -> Iterator[Preview | None]:
    """Yields None between the steps of a draft, so that it can be canceled."""
    camera = request.camera.camera
    preview = request.partial_preview or Preview(camera, project)
    try:
        if request.partial_preview is None:
            settings, masks = project.preview_settings, project.frame_masks
            view = runner.engine.render_preview(_limit_resolution(camera), settings, masks, request.is_coarse)
            yield replace(preview, partial_view=view)
            return
        with closing(generate_draft_events(runner, project, camera, request.camera.name)) as events:
            for event in events:
                yield replace(preview, draft_view=event.results[0].completed) if event.results else None
    except InputError as error:
        yield replace(preview, error_message=str(error))
