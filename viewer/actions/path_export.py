"""Exporting a camera path as a video or as frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from core.export.exporter import ExportOptions
from core.export.video import VideoLayer
from core.progress import ProgressEvent
from core.project.model import CameraPath
from core.project.path_export import export_path_frames, export_path_video
from viewer.actions.context import ActionContext
from viewer.actions.export import request_export
from viewer.controllers.completion import CompletionController
from viewer.controllers.runner_provider import RunnerProvider
from viewer.dialogs.file_dialogs import request_save_path
from viewer.dialogs.message_boxes import confirm_download
from viewer.dialogs.video import request_video_settings
from viewer.widgets.formatting import format_count

VIDEO_KEY = "dialogs/video"


@dataclass(frozen=True)
class VideoForm:
    width: int
    height: int
    layer: VideoLayer = VideoLayer.COLOR


class PathExportActions:
    def __init__(
        self, context: ActionContext, runners: RunnerProvider, completion: CompletionController
    ) -> None:
        self._context, self._state = context, context.state
        self._runners, self._completion = runners, completion

        def can_export() -> object:
            return context.state.selection.path and not completion.is_running_on_request

        context.registry.register("export_video", self._request_video, can_export)
        context.registry.register("export_frames", self._request_frames, can_export)

    @property
    def _path(self) -> CameraPath:
        path = self._state.selection.path
        assert path, "the actions are disabled without a path"
        return path

    def _summarize_path(self) -> str:
        return f"{format_count(self._path.frame_count, 'frame')} along {self._path.name}."

    def _request_video(self) -> None:
        window, preferences, project = self._context.window, self._context.preferences, self._state.project
        intrinsics = project.current.value.get_keyframes(self._path)[0].camera.intrinsics
        default_form = VideoForm(intrinsics.width, intrinsics.height)

        def request_output_path(size: tuple[int, int], layer: VideoLayer) -> None:
            preferences.save_fields(VIDEO_KEY, VideoForm(*size, layer), default_form)
            on_accept = partial(self._start_export, partial(export_path_video, size=size, layer=layer))
            request_save_path(
                window, "Export video", on_accept, project.get_default_path("-path.mp4"), "Videos (*.mp4)"
            )

        form = preferences.load_fields(VIDEO_KEY, default_form)
        request_video_settings(
            window, self._summarize_path(), (form.width, form.height), form.layer, request_output_path
        )

    def _request_frames(self) -> None:
        def start_export(directory: Path, options: ExportOptions) -> None:
            self._start_export(partial(export_path_frames, options=options), directory)

        request_export(self._context, self._summarize_path(), "-frames", start_export)

    def _start_export(
        self, export_path: Callable[..., Iterator[ProgressEvent[str]]], output_path: Path
    ) -> None:
        state, jobs = self._state, self._context.jobs
        project, results = state.project.current.value, state.results.by_camera_id.value
        events = export_path(self._runners.get_runner(), project, results, self._path, output_path)
        start_job = partial(jobs.start_export, jobs.engine_worker, output_path, events)
        confirm_download(self._context.window, self._completion.required_model, start_job)
