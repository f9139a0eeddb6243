"""Asking the user to resolve a scan that failed to load, and loading it again."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from core.datasets.calibration_overrides import (
    CalibrationOverrides,
    MissingCalibrationError,
    MultipleScenesError,
)
from core.datasets.validation.errors import InconsistentScanError
from core.errors import InputError
from viewer.actions.context import ActionContext
from viewer.controllers.scene_loading import LoadRequest, SceneLoadingController
from viewer.dialogs.file_dialogs import request_directory, request_open_path
from viewer.dialogs.message_boxes import request_choice
from viewer.dialogs.scene_import import CalibrationDialog, ScanChoiceDialog, request_interpretation
from viewer.jobs.worker import Callback


def handle_load_error(
    context: ActionContext, loading: SceneLoadingController, request: LoadRequest, error: Exception
) -> None:
    window, project = context.window, request.content.project

    def retry(**project_changes: Any) -> None:
        content = replace(request.content, project=replace(project, **project_changes))
        loading.load(replace(request, content=content, is_saved=not request.is_project))

    def retry_with_path(scene_path: Path) -> None:
        retry(scene_path=scene_path)

    def retry_with_overrides(overrides: CalibrationOverrides) -> None:
        retry(calibration_overrides=overrides)

    if isinstance(error, MissingCalibrationError):
        CalibrationDialog(window, error, project.calibration_overrides, retry_with_overrides).open()
    elif isinstance(error, InconsistentScanError):
        request_interpretation(window, error, retry_with_overrides)
    elif isinstance(error, MultipleScenesError):
        ScanChoiceDialog(window, error.scene_paths, retry_with_path).open()
    elif (
        isinstance(error, InputError)
        and request.is_project
        and project.scene_path
        and not project.scene_path.exists()
    ):
        choices: dict[str, Callback] = {
            "Find directory…": partial(request_directory, window, "Locate the scan", retry_with_path),
            "Find file…": partial(request_open_path, window, "Locate the scan", retry_with_path),
        }
        request_choice(
            window, "This project's scan has moved", f"It is no longer at {project.scene_path}.", choices
        )
    else:
        context.state.status.report_exception(error)
