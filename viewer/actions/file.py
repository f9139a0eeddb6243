"""Opening, saving and recovering projects. Unsaved changes are discarded only after confirmation."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from core.project.storage import PROJECT_SUFFIX, is_project_path
from viewer.actions.context import ActionContext
from viewer.controllers.autosave import AutosaveController, RecoveryDirectory
from viewer.controllers.project_saving import ProjectSavingController
from viewer.controllers.scene_loading import LoadRequest, SceneLoadingController
from viewer.dialogs.file_dialogs import request_directory, request_open_path, request_save_path
from viewer.dialogs.message_boxes import request_choice
from viewer.jobs.worker import Callback, do_nothing
from viewer.widgets.action_registry import commit_pending_edit
from viewer.widgets.formatting import escape_menu_text


class FileActions:
    def __init__(
        self,
        context: ActionContext,
        loading: SceneLoadingController,
        saving: ProjectSavingController,
        autosave: AutosaveController,
    ) -> None:
        self._window, self._state, self._jobs = context.window, context.state, context.jobs
        self._preferences = context.preferences
        self._loading, self._saving, self._autosave = loading, saving, autosave
        self.recent_menu = QMenu("Open &recent", context.window)
        self.recent_menu.aboutToShow.connect(self._populate_recent_menu)
        loading.opened.connect(self._add_recent_path)
        loading.interrupted.connect(lambda request: self.confirm_discard(partial(loading.load, request)))

        def has_scene() -> object:
            return context.state.scene.loaded.value

        register = context.registry.register
        register("open_file", self._request_file)
        register("open_directory", self._request_directory)
        register("open_demo", partial(self.open_path, None))
        register("save_project", self._save_project, has_scene)
        register("save_project_as", self._save_as, has_scene)
        register("quit", context.window.close)

    def open_initial_path(self, path: Path | None) -> None:
        """Open `path`, and offer to recover the changes of a window that crashed."""
        self._load_path(path)
        if directory := self._autosave.find_abandoned_directory():
            text = f"A window closed with unsaved changes to {directory.read_origin_path() or 'a project'}."
            choices: dict[str, Callback] = {
                "Recover": partial(self._recover_project, directory),
                "Discard": directory.discard,
            }
            request_choice(self._window, "Recover unsaved changes?", text, choices, cancel_text="Later")

    def open_path(self, path: Path | None) -> None:
        """Open a scan or a project, or the demo room if `path` is None."""
        self.confirm_discard(partial(self._load_path, path))

    def confirm_discard(self, on_confirm: Callback) -> None:
        """Call `on_confirm` once no export or unsaved change remains, or the user has discarded them."""
        commit_pending_edit()
        if export_jobs := self._jobs.export_jobs:

            def abort_exports() -> None:
                for job in export_jobs:
                    job.stop()
                self.confirm_discard(on_confirm)

            text = f"{export_jobs[0].description} is not finished."
            request_choice(self._window, "Abort the export?", text, {"Abort": abort_exports})
        elif self._state.is_modified:
            choices: dict[str, Callback] = {
                "Save": partial(self._save_project, on_confirm),
                "Discard": on_confirm,
            }
            request_choice(
                self._window, "Save your changes?", "The project has unsaved cameras or results.", choices
            )
        else:
            on_confirm()

    def _load_path(self, path: Path | None) -> None:
        if path is None:
            self._loading.open_demo()
        elif is_project_path(path):
            self._loading.open_project(path.absolute(), path.absolute())
        else:
            self._loading.open_scan(path)

    def _recover_project(self, directory: RecoveryDirectory) -> None:
        on_opened = partial(self._autosave.adopt_directory, directory)
        self._loading.open_project(directory.project_path, directory.read_origin_path(), on_opened)

    def _get_start_directory(self) -> Path | None:
        return next((path.parent for path in self._preferences.recent_paths), None)

    def _request_file(self) -> None:
        request_open_path(
            self._window, "Open a scan or a project", self.open_path, start_path=self._get_start_directory()
        )

    def _request_directory(self) -> None:
        request_directory(self._window, "Open a scan directory", self.open_path, self._get_start_directory())

    def _save_project(self, on_success: Callback = do_nothing) -> None:
        if file_path := self._state.project.file_path.value:
            self._write_project(file_path, on_success)
        else:
            self._save_as(on_success)

    def _save_as(self, on_success: Callback = do_nothing) -> None:
        request_save_path(
            self._window,
            "Save project",
            lambda path: self._write_project(path, on_success, overwrite=True),  # The dialog has confirmed.
            self._state.project.file_path.value or self._state.project.get_default_path(PROJECT_SUFFIX),
            f"Projects (*{PROJECT_SUFFIX})",
        )

    def _write_project(self, path: Path, on_success: Callback, overwrite: bool = False) -> None:
        def handle_success() -> None:
            self._preferences.add_recent_path(path)
            on_success()

        def resolve_conflict() -> None:
            choices: dict[str, Callback] = {
                "Save as…": partial(self._save_as, on_success),
                "Overwrite": partial(self._write_project, path, on_success, overwrite=True),
            }
            text = f"{path} was changed by another window or program. Overwriting discards those changes."
            request_choice(self._window, "The project changed on disk", text, choices)

        self._saving.save(path, handle_success, resolve_conflict, overwrite)

    def _add_recent_path(self, request: LoadRequest) -> None:
        if path := request.file_path or request.content.project.scene_path:
            self._preferences.add_recent_path(path)

    def _populate_recent_menu(self) -> None:
        self.recent_menu.clear()
        for path in self._preferences.recent_paths:
            self.recent_menu.addAction(escape_menu_text(str(path)), partial(self.open_path, path))
        if self.recent_menu.isEmpty():
            self.recent_menu.addAction("No recent files").setEnabled(False)
