"""The Help menu."""

from functools import partial

from PySide6.QtCore import QCoreApplication

from viewer.actions.context import ActionContext
from viewer.dialogs.help import show_about, show_manual, show_shortcuts


def register_help_actions(context: ActionContext) -> None:
    registry, window = context.registry, context.window
    registry.register("show_manual", partial(show_manual, window))
    registry.register("show_shortcuts", lambda: show_shortcuts(window, registry.actions.values()))
    registry.register("show_about", lambda: show_about(window, QCoreApplication.applicationVersion()))
