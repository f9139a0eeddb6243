"""Convert a project to a completion request, and the engine's output to camera results."""

from __future__ import annotations

from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING

from core.errors import InputError
from core.geometry.validation import check_completion_size
from core.project.model import Project, VirtualCamera
from core.project.provenance import ProvenanceRecorder
from core.project.quantization import quantize_intermediate_view, quantize_view
from core.project.results import CameraResult, CameraResults
from core.project.staleness import get_current_result
from core.structures.scene import Scene
from core.synthesis.loader import create_engine
from core.synthesis.types import CompletionEvent, CompletionRequest, CompletionResult, ViewRequest

if TYPE_CHECKING:
    from core.synthesis.engine import Engine


def get_pending_camera_ids(project: Project, results: CameraResults) -> set[int]:
    """Return the cameras whose result is missing, stale, unfinished or marked for refilling."""

    def is_pending(camera: VirtualCamera) -> bool:
        result = get_current_result(project, camera, results)
        return result is None or camera.refill_mask is not None or not (result.finished or camera.locked)

    return {camera.id for camera in project.cameras if is_pending(camera)}


def create_request(
    project: Project, results: CameraResults, camera_ids: Collection[int], previews: bool
) -> tuple[CompletionRequest, Sequence[VirtualCamera]]:
    """Return a request that completes `camera_ids`, and the camera of each of its views.

    The current results of locked cameras, and of cameras outside `camera_ids`, become fixed views.
    """
    if not project.cameras:
        raise InputError("There are no cameras to complete: add one first.")
    cameras, views = [], []
    for camera in project.cameras:
        result = get_current_result(project, camera, results)
        is_requested = camera.id in camera_ids
        if result and (camera.locked or camera.refill_mask is not None or not is_requested):
            view = ViewRequest(
                camera.camera,
                camera.name,
                fixed_view=result.completed,
                fixed_reference_ids=result.reference_ids,
                refill_mask=camera.refill_mask if is_requested else None,
                # A view rendered from a held-out frame would leak that frame into the other views.
                guides_others=project.held_out_frame_ids.isdisjoint(result.reference_ids),
            )
        elif is_requested:
            view = ViewRequest(camera.camera, camera.name)
        else:
            continue
        cameras.append(camera)
        views.append(view)
    return CompletionRequest(tuple(views), project.effective_settings, project.frame_masks, previews), cameras


class ProjectRunner:
    """Completes projects on one scene, reusing the engine's caches. Not thread-safe."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._recorder = ProvenanceRecorder(scene)

    @cached_property
    def engine(self) -> Engine:
        """The first access imports torch, which takes seconds."""
        return create_engine(self.scene)

    def complete(
        self,
        project: Project,
        results: CameraResults,
        camera_ids: Collection[int] | None = None,
        previews: bool = True,
    ) -> Generator[tuple[CompletionEvent, CameraResults]]:
        """Yield each engine event with the results it updates. `camera_ids` defaults to those pending."""
        if camera_ids is None:
            camera_ids = get_pending_camera_ids(project, results)
        request, cameras = create_request(project, results, camera_ids, previews)
        check_completion_size([view.camera for view in request.views])  # The results stay in memory.
        with closing(self.engine.complete(request)) as events:
            for event in events:
                updated_results = {}
                for output in event.results:
                    camera_id = cameras[output.index].id
                    is_refill = request.views[output.index].fixed_view is not None
                    refilled_result = results[camera_id] if is_refill else None
                    updated_results[camera_id] = self._create_result(project, output, refilled_result)
                yield event, updated_results

    def _create_result(
        self, project: Project, output: CompletionResult, refilled_result: CameraResult | None
    ) -> CameraResult:
        partial, denoised, completed = output.partial, output.denoised, output.completed
        if output.is_final:
            completed = quantize_view(output.completed)
            partial, denoised = (
                completed if view is output.completed else quantize_intermediate_view(view, completed)
                for view in (partial, denoised)
            )
        settings, reference_ids = project.effective_settings, output.reference_ids
        return CameraResult(
            refilled_result.partial if refilled_result else partial,
            denoised,
            completed,
            settings,
            reference_ids,
            output.is_final,
            provenance=self._recorder.create_provenance(project, reference_ids, settings.weights),
        )
