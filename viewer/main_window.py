"""The composition root: it creates and connects the models, controllers, actions and panels."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow

from viewer.actions.camera import CameraActions
from viewer.actions.camera_path import CameraPathActions
from viewer.actions.completion import CompletionActions
from viewer.actions.context import ActionContext
from viewer.actions.edit import EditActions
from viewer.actions.evaluation import EvaluationActions
from viewer.actions.export import ExportActions
from viewer.actions.file import FileActions
from viewer.actions.frame import FrameActions
from viewer.actions.help import register_help_actions
from viewer.actions.image import ImageActions
from viewer.actions.matching import MatchingActions
from viewer.actions.menus import create_toolbar, populate_menu_bar
from viewer.actions.path_export import PathExportActions
from viewer.actions.refresh import refresh_actions_on_change
from viewer.actions.scene_import import handle_load_error
from viewer.actions.suggestion import SuggestionActions
from viewer.actions.view import ViewActions
from viewer.controllers.registry import Controllers
from viewer.dialogs.message_boxes import show_error
from viewer.jobs.job_manager import JobManager
from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.models.viewport import InteractionMode
from viewer.panels.completion_settings import create_preset_selector
from viewer.panels.status_bar import StatusBar
from viewer.platform.preferences import Preferences
from viewer.platform.process_tuning import disable_triton
from viewer.platform.theme import get_icon
from viewer.widgets.action_registry import ActionRegistry, commit_pending_edit
from viewer.workspace import Workspace

DEFAULT_WIDTH, DEFAULT_HEIGHT = 1500, 900


class MainWindow(QMainWindow):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        disable_triton()
        self._preferences = preferences
        self._is_close_confirmed = False
        state = self.state = AppState(preferences.log_path)
        self.jobs = JobManager(state.status)
        self.controllers = Controllers(state, self.jobs, preferences)
        self.registry = ActionRegistry(self)
        self._register_actions()
        self._apply_theme()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)

        self.workspace = Workspace(state, self.registry)
        self.setCentralWidget(self.workspace)
        populate_menu_bar(self.menuBar(), self.registry, self.file_actions.recent_menu)
        self.addToolBar(
            create_toolbar(self.registry, self.file_actions.recent_menu, create_preset_selector(state))
        )
        self.setStatusBar(StatusBar(state))
        self.setWindowIcon(get_icon("app"))
        self.setAcceptDrops(True)
        self._restore_layout()
        self.workspace.viewport.setFocus()

        # Queued, because an error can be reported during painting.
        state.status.error_reported.connect(self._show_error, Qt.ConnectionType.QueuedConnection)
        project, results = state.project, state.results
        edit_state = project.current, project.saved, results.by_camera_id, results.saved
        subscribe_and_call(self._update_title, state.scene.current, project.file_path, *edit_state)
        refresh_actions_on_change(self.registry, state)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        path = next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        if self._matching_actions.can_localize(path):
            self._matching_actions.localize_image(path)
        else:
            self.file_actions.open_path(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        commit_pending_edit()
        if (self.state.is_modified or self.jobs.export_jobs) and not self._is_close_confirmed:
            event.ignore()
            self.file_actions.confirm_discard(self.force_close)
            return
        self.controllers.viewpoint.save()
        self._preferences.set_layout("window", self.saveGeometry())
        self._preferences.set_layout("columns", self.workspace.saveState())
        self._preferences.set_layout("rows", self.workspace.vertical_splitter.saveState())
        self.hide()  # Before waiting for the workers' current steps.
        self.state.viewport.set_mode(InteractionMode.SELECT)  # Stops playback.
        self.state.project.undo_stack.blockSignals(
            True
        )  # Its destructor signals after the menus are deleted.
        self.jobs.close()
        self.controllers.autosave.close()

    def force_close(self) -> None:
        """Close without confirmation."""
        self._is_close_confirmed = True
        self.close()

    def _register_actions(self) -> None:
        context = ActionContext(self, self.state, self.jobs, self._preferences, self.registry)
        controllers = self.controllers
        self.file_actions = FileActions(
            context, controllers.loading, controllers.saving, controllers.autosave
        )
        self._view_actions = ViewActions(context)
        self._matching_actions = MatchingActions(context, controllers.matching)
        CameraActions(context)
        CameraPathActions(context, controllers.playback)
        CompletionActions(context, controllers.completion, controllers.auto_completion)
        EditActions(context)
        EvaluationActions(context)
        ExportActions(context)
        FrameActions(context)
        ImageActions(context, lambda: self.workspace.viewport)
        PathExportActions(context, controllers.runners, controllers.completion)
        SuggestionActions(context, controllers.runners)
        register_help_actions(context)
        controllers.loading.failed.connect(partial(handle_load_error, context, controllers.loading))

    def _show_error(self, message: str) -> None:
        if self.isVisible():  # A dialog would keep the process alive after the window has closed.
            show_error(self, message)

    def _restore_layout(self) -> None:
        if not self.restoreGeometry(self._preferences.get_layout("window")):
            screen = self.screen().availableGeometry()
            self.resize(min(DEFAULT_WIDTH, screen.width()), min(DEFAULT_HEIGHT, screen.height()))
        self.workspace.restoreState(self._preferences.get_layout("columns"))
        self.workspace.vertical_splitter.restoreState(self._preferences.get_layout("rows"))

    def _apply_theme(self) -> None:
        self._view_actions.apply_theme(self._preferences.theme)

    def _update_title(self) -> None:
        file_path, scene = self.state.project.file_path.value, self.state.scene.current.value
        name = file_path.stem if file_path else scene.name if scene else "No scan"
        # Qt replaces [*] with the modified marker, and [*][*] with a literal [*].
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] - PerspectiveNet")
        self.setWindowModified(self.state.is_modified)
