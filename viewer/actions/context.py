"""The dependencies that every group of action handlers has."""

from dataclasses import dataclass

from PySide6.QtWidgets import QWidget

from viewer.jobs.job_manager import JobManager
from viewer.models.state import AppState
from viewer.platform.preferences import Preferences
from viewer.widgets.action_registry import ActionRegistry


@dataclass(frozen=True)
class ActionContext:
    window: QWidget  # The parent of dialogs.
    state: AppState
    jobs: JobManager
    preferences: Preferences
    registry: ActionRegistry
