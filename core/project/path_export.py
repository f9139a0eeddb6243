"""Rendering of a project's camera path, for playback, as a video or as an export of its frames."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from core.errors import InputError
from core.export.exporter import ExportOptions, ViewMetadata, export_views
from core.export.output_directory import check_output_directory
from core.export.video import VideoLayer, check_video_output, render_layer, write_video
from core.geometry.validation import check_intrinsics
from core.planning.camera_spline import CameraSpline
from core.progress import ProgressEvent, map_progress
from core.project.completion import ProjectRunner, create_request
from core.project.model import CameraPath, Project
from core.project.results import CameraResults

if TYPE_CHECKING:
    from core.synthesis.path_rendering import PathRenderer

type ImageSize = tuple[int, int]  # width and height

ANCHOR_COST_IN_FRAMES = 100  # Completing the anchors takes about as long as this many frames.


def create_path_renderer(
    runner: ProjectRunner,
    project: Project,
    results: CameraResults,
    path: CameraPath,
    size: ImageSize | None = None,
) -> Generator[ProgressEvent[PathRenderer]]:
    """Complete the anchors of `path`. The last event contains the renderer.

    The anchors are consistent with the current results of the keyframes and of locked cameras.
    """
    spline = _create_spline(project, path, size)
    engine = runner.engine
    from core.synthesis.path_rendering import complete_path  # It imports torch, as `engine` just has.

    request, cameras = create_request(project, results, camera_ids=(), previews=False)
    fixed_views = tuple(
        view
        for view, camera in zip(request.views, cameras, strict=True)
        if camera.locked or camera.id in path.keyframe_ids
    )
    yield from complete_path(
        engine, replace(request, views=fixed_views), spline.evaluate, path.closed, path.frame_count
    )


def export_path_video(
    runner: ProjectRunner,
    project: Project,
    results: CameraResults,
    path: CameraPath,
    output_path: Path,
    size: ImageSize | None = None,
    layer: VideoLayer = VideoLayer.COLOR,
) -> Generator[ProgressEvent[str]]:
    """Write one `layer` of `path` as an MP4 file. Closing the generator early leaves no file."""
    spline = _create_spline(project, path, size)
    check_video_output(output_path, *spline.size)
    start_fraction = _estimate_anchor_fraction(path)
    renderer = yield from map_progress(
        create_path_renderer(runner, project, results, path, size), 0, start_fraction
    )
    images = (
        render_layer(renderer.render_frame(fraction), layer, renderer.depth_range)
        for fraction in spline.sample_fractions(path.frame_count)
    )
    with closing(write_video(output_path, images, path.fps)) as frame_counts:
        for frame_count in frame_counts:
            fraction = start_fraction + (1 - start_fraction) * frame_count / path.frame_count
            yield ProgressEvent(fraction, message="Rendering frames")


def export_path_frames(
    runner: ProjectRunner,
    project: Project,
    results: CameraResults,
    path: CameraPath,
    directory: Path,
    options: ExportOptions,
    size: ImageSize | None = None,
) -> Generator[ProgressEvent[str]]:
    """Write every frame of `path` as a standard export. Event values are warnings."""
    fractions = _create_spline(project, path, size).sample_fractions(path.frame_count)
    check_output_directory(directory, runner.scene, options.overwrite)
    start_fraction = _estimate_anchor_fraction(path)
    renderer = yield from map_progress(
        create_path_renderer(runner, project, results, path, size), 0, start_fraction
    )
    views = (
        (
            renderer.render_frame(fraction),
            ViewMetadata(
                f"{path.name} frame {index}", project.effective_settings, renderer.get_reference_ids(fraction)
            ),
        )
        for index, fraction in enumerate(fractions)
    )
    events = export_views(views, len(fractions), directory, runner.scene, options)
    yield from map_progress(events, start_fraction, 1, keep_values=True)


def _create_spline(project: Project, path: CameraPath, size: ImageSize | None) -> CameraSpline:
    keyframes = [keyframe.camera for keyframe in project.get_keyframes(path)]
    if len(keyframes) < 2:
        raise InputError(f"a path needs at least 2 keyframes, and {path.name} has {len(keyframes)}")
    spline = CameraSpline(keyframes, path.closed, size)
    check_intrinsics(spline.evaluate(0).intrinsics)
    return spline


def _estimate_anchor_fraction(path: CameraPath) -> float:
    return ANCHOR_COST_IN_FRAMES / (ANCHOR_COST_IN_FRAMES + path.frame_count)
