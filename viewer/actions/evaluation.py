"""Comparing results with ground truth, exporting figures, and keeping runs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from core.export.comparison_figure import FigureColumn
from core.export.score_table import ScoreTable, write_score_csv
from core.models.pretrained_weights import VGG16
from core.progress import ProgressEvent
from core.project.comparison import compare_with_ground_truth, write_project_figure
from core.project.model import Project, generate_unique_names
from core.project.results import CameraResults
from core.structures.scene import Scene
from viewer.actions.context import ActionContext
from viewer.actions.export import start_file_export
from viewer.dialogs.comparison import (
    FigureChoice,
    request_figure_layout,
    request_run_name,
    request_runs_to_delete,
    show_score_table,
)
from viewer.dialogs.file_dialogs import request_save_path
from viewer.dialogs.form import FormDialog
from viewer.dialogs.message_boxes import confirm_download

COLUMNS_KEY, FORMAT_KEY = "dialogs/figure_columns", "dialogs/figure_format"
DEFAULT_COLUMN_NAMES = ["partial", "completed", "ground-truth", "color-error", "depth", "depth-error"]


class EvaluationActions:
    def __init__(self, context: ActionContext) -> None:
        self._context, self._window, self._jobs = context, context.window, context.jobs
        state = self._state = context.state

        def has_results() -> object:
            return not state.results.is_completing.value and state.results.current_results

        register = context.registry.register
        register(
            "compare_ground_truth",
            self._compare_with_ground_truth,
            lambda: any(map(state.results.get_ground_truth, state.project.cameras)),
        )
        register("export_figure", self._request_figure, has_results)
        register("keep_run", self._keep_run, has_results)
        register("delete_runs", self._delete_runs, lambda: self._run_names)

    @property
    def _run_names(self) -> list[str]:
        return [run.name for run in self._state.project.current.value.runs]

    def _compare_with_ground_truth(self, download_lpips: bool = False) -> None:
        """LPIPS needs VGG16, so it is included only if that is cached or `download_lpips` is set."""
        state, use_lpips = self._state, download_lpips or not VGG16.get_download_size()
        events = _compute_score_table(
            state.project.current.value,
            state.results.by_camera_id.value,
            state.scene.require_loaded().scene,
            use_lpips,
        )
        self._jobs.start_job(
            self._jobs.engine_worker,
            "Computing metrics",
            events,
            on_value=partial(self._show_table, use_lpips),
        )

    def _show_table(self, has_lpips: bool, table: ScoreTable) -> None:
        def save_csv(dialog: FormDialog) -> None:
            on_accept = partial(start_file_export, self._context, lambda path: write_score_csv(path, table))
            request_save_path(
                dialog,
                "Save CSV",
                on_accept,
                self._state.project.get_default_path("-metrics.csv"),
                "Tables (*.csv)",
            )

        def export_figure(dialog: FormDialog) -> None:
            dialog.accept()
            self._request_figure()

        def add_lpips(dialog: FormDialog) -> None:
            dialog.accept()
            confirm_download(
                self._window, VGG16, partial(self._compare_with_ground_truth, download_lpips=True)
            )

        buttons = {"Save CSV…": save_csv, "Export figure…": export_figure}
        show_score_table(self._window, table, buttons if has_lpips else {"Add LPIPS…": add_lpips, **buttons})

    def _request_figure(self) -> None:
        state, preferences = self._state, self._context.preferences
        camera_names = {
            camera.id: camera.name
            for camera in state.project.cameras
            if state.results.get_current_result(camera)
        }
        selected_ids = tuple(camera_names.keys() & state.selection.camera_ids.value)
        column_names = preferences.get_json(COLUMNS_KEY, DEFAULT_COLUMN_NAMES)
        default_choice = FigureChoice(
            camera_ids=selected_ids if len(selected_ids) > 1 else tuple(camera_names),
            columns=tuple(column for column in FigureColumn if column in column_names),
            include_runs=True,
            suffix=preferences.get_json(FORMAT_KEY, ".png"),
        )

        def request_path(choice: FigureChoice) -> None:
            preferences.set_json(COLUMNS_KEY, choice.columns)
            preferences.set_json(FORMAT_KEY, choice.suffix)
            default_path = state.project.get_default_path(f"-figure{choice.suffix}")
            on_accept = partial(self._write_figure, choice)
            request_save_path(
                self._window,
                "Export figure",
                on_accept,
                default_path,
                "Figures (*.png *.pdf)",
                (".png", ".pdf"),
            )

        request_figure_layout(self._window, camera_names, default_choice, bool(self._run_names), request_path)

    def _write_figure(self, choice: FigureChoice, path: Path) -> None:
        state = self._state
        events = write_project_figure(
            path,
            state.project.current.value,
            state.results.by_camera_id.value,
            state.scene.require_loaded().scene,
            choice.columns,
            choice.camera_ids,
            choice.include_runs,
        )
        self._jobs.start_export(self._jobs.write_worker, path, events)

    def _keep_run(self) -> None:
        state = self._state
        results = {
            camera.id: result
            for camera in state.project.cameras
            if (result := state.results.get_current_result(camera))
        }

        def keep_run(name: str) -> None:
            state.project.edit("Keep run", state.project.current.value.with_run(name, results))

        name_prefix = state.project.current.value.settings.preset.capitalize()
        request_run_name(
            self._window, next(generate_unique_names(name_prefix, self._run_names)), self._run_names, keep_run
        )

    def _delete_runs(self) -> None:
        def delete_runs(names: tuple[str, ...]) -> None:
            project = self._state.project.current.value
            for name in names:
                project = project.without_run(name)
            self._state.project.edit("Delete runs", project)

        request_runs_to_delete(self._window, self._run_names, delete_runs)


def _compute_score_table(
    project: Project, results: CameraResults, scene: Scene, use_lpips: bool
) -> Iterator[ProgressEvent[ScoreTable]]:
    lpips = None
    if use_lpips:
        from core.models.lpips import Lpips  # Imports torch.
        from core.runtime.device import select_device

        for fraction in VGG16.download("compare without LPIPS"):
            yield ProgressEvent(fraction, message=f"Downloading {VGG16.name}")
        lpips = Lpips(select_device(project.settings.device))
    yield from compare_with_ground_truth(project, results, scene, lpips)
