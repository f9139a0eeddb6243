"""Export a project's results. Stale results are never exported."""

from collections.abc import Collection, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.export.exporter import Exporter, ExportOptions, export_views
from core.export.manifest_writer import ViewMetadata
from core.progress import ProgressEvent
from core.project.completion import create_request, get_pending_camera_ids
from core.project.model import Project, VirtualCamera
from core.project.quantization import quantize_view
from core.project.results import CameraResult, CameraResults
from core.project.staleness import get_current_result
from core.structures.scene import Scene
from core.synthesis.loader import create_engine


def export_results(
    project: Project,
    results: CameraResults,
    directory: Path,
    scene: Scene,
    options: ExportOptions,
    camera_ids: Collection[int] | None = None,
) -> Generator[ProgressEvent[str]]:
    """Export the current results of `camera_ids` (default: all cameras). Event values are warnings."""
    views = [
        (result.completed, _create_metadata(camera, camera_index, result))
        for camera_index, camera in enumerate(project.cameras)
        if (camera_ids is None or camera.id in camera_ids)
        and (result := get_current_result(project, camera, results))
    ]
    return export_views(views, len(views), directory, _apply_up_vector(project, scene), options)


def complete_and_export(
    project: Project,
    results: CameraResults,
    directory: Path,
    scene: Scene,
    options: ExportOptions,
    camera_ids: Collection[int] = (),
) -> Generator[ProgressEvent[str]]:
    """Export every camera, completing `camera_ids` and the pending cameras. Event values are warnings.

    Each view is written as soon as the engine finishes it, so memory does not grow with the camera count.
    """
    request, cameras = create_request(
        project, results, {*camera_ids, *get_pending_camera_ids(project, results)}, previews=False
    )
    reused_indices = [index for index, view in enumerate(request.views) if not view.needs_completion]
    completion_weight = 0.8 if options.formats else 0.98
    with Exporter(directory, _apply_up_vector(project, scene), len(cameras), options) as exporter:
        for index in reused_indices:
            result = results[cameras[index].id]
            exporter.add_view(index, result.completed, _create_metadata(cameras[index], index, result))
        if len(reused_indices) < len(cameras):
            with closing(create_engine(scene, request).complete(request)) as events:
                for event in events:
                    for output in event.results:
                        if output.is_final:
                            camera = cameras[output.index]
                            metadata = ViewMetadata(
                                camera.name,
                                request.settings,
                                output.reference_ids,
                                camera.source_frame_id,
                                camera_index=output.index,
                            )
                            exporter.add_view(output.index, quantize_view(output.completed), metadata)
                    if event.warning_message:
                        exporter.add_warning(event.warning_message)
                    yield ProgressEvent(
                        completion_weight * event.fraction, event.warning_message or None, event.stage.value
                    )
        yield from exporter.finish(start_fraction=completion_weight)


def _apply_up_vector(project: Project, scene: Scene) -> Scene:
    return (
        scene if project.up is None else replace(scene, up=np.array(project.up) / np.linalg.norm(project.up))
    )


def _create_metadata(camera: VirtualCamera, camera_index: int, result: CameraResult) -> ViewMetadata:
    return ViewMetadata(
        camera.name,
        result.settings,
        result.reference_ids,
        camera.source_frame_id,
        result.finished,
        camera_index,
    )
