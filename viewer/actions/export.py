"""Exporting views and cameras."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from core.export.exporter import ExportOptions
from core.io.cameras.open3d_json import write_cameras
from core.io.parsing import add_error_context
from core.progress import ProgressEvent
from core.project.model import VirtualCamera
from core.project.project_export import export_results
from viewer.actions.context import ActionContext
from viewer.dialogs.export import ExportChoice, ExportDialog
from viewer.dialogs.file_dialogs import request_save_path
from viewer.widgets.formatting import format_count

FORMATS_KEY = "dialogs/export_formats"


def request_export(
    context: ActionContext, summary: str, name_suffix: str, on_accept: Callable[[Path, ExportOptions], object]
) -> None:
    """Ask for an output directory and formats, starting from the previous formats."""
    loaded, preferences = context.state.scene.require_loaded(), context.preferences

    def apply_choice(choice: ExportChoice) -> None:
        preferences.set_json(FORMATS_KEY, choice.formats)
        if context.state.scene.current.value is loaded.scene:
            options = ExportOptions(choice.formats, choice.overwrite, loaded.room_frame, use_subprocess=True)
            on_accept(choice.output_directory, options)

    default_directory = context.state.project.get_default_path(name_suffix)
    formats: list[str] = preferences.get_json(FORMATS_KEY, [])
    ExportDialog(context.window, loaded.scene, summary, default_directory, formats, apply_choice).open()


def start_file_export(context: ActionContext, write_file: Callable[[Path], object], path: Path) -> None:
    """Run `write_file(path)` on the write worker."""

    def generate_events() -> Iterator[ProgressEvent[None]]:
        with add_error_context(path):
            write_file(path)
        yield ProgressEvent(1.0)

    context.jobs.start_export(context.jobs.write_worker, path, generate_events())


class ExportActions:
    def __init__(self, context: ActionContext) -> None:
        self._context = context
        state = self._state = context.state

        def can_export(cameras: Sequence[VirtualCamera]) -> bool:
            return not state.results.is_completing.value and any(
                map(state.results.get_current_result, cameras)
            )

        register = context.registry.register
        register(
            "export_views",
            lambda: self._export_views(state.project.cameras),
            lambda: can_export(state.project.cameras),
        )
        register(
            "export_selection",
            lambda: self._export_views(state.selection.cameras),
            lambda: can_export(state.selection.cameras),
        )
        register("export_cameras", self._export_cameras, lambda: state.project.cameras)

    def _export_views(self, cameras: Sequence[VirtualCamera]) -> None:
        state, jobs = self._state, self._context.jobs
        project, results = state.project.current.value, state.results.by_camera_id.value
        scene, camera_ids = state.scene.require_loaded().scene, frozenset(camera.id for camera in cameras)

        def start_export(directory: Path, options: ExportOptions) -> None:
            events = export_results(project, results, directory, scene, options, camera_ids)
            jobs.start_export(jobs.write_worker, directory, events)

        request_export(self._context, self._summarize_export(cameras), "-views", start_export)

    def _summarize_export(self, cameras: Sequence[VirtualCamera]) -> str:
        results = list(filter(None, map(self._state.results.get_current_result, cameras)))
        summary = f"{format_count(len(results), 'view')}, numbered from 0 in list order."
        if skipped_count := len(cameras) - len(results):
            summary += f" Skipped as stale or not completed: {format_count(skipped_count, 'camera')}."
        if stopped_count := sum(not result.finished for result in results):
            summary += f" From a stopped run: {format_count(stopped_count, 'view')}."
        return summary

    def _export_cameras(self) -> None:
        cameras = [camera.camera for camera in self._state.project.cameras]
        request_save_path(
            self._context.window,
            "Export cameras",
            partial(start_file_export, self._context, lambda path: write_cameras(path, cameras)),
            self._state.project.get_default_path("-cameras.json"),
            "Open3D trajectory (*.json)",
        )
