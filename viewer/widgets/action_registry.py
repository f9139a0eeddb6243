"""Every QAction by ID, shared by menus, toolbars and panels. Labels and keys are in `actions.toml`."""

import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QMenu, QToolButton, QWidget

import resources
from viewer.platform.theme import get_icon

SEPARATOR = "|"
ICON_SIZE = QSize(18, 18)
type Predicate = Callable[[], object]


@dataclass(frozen=True)
class _Binding:
    action: QAction
    is_enabled: Predicate | None
    is_checked: Predicate | None


class ActionRegistry(QObject):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._bindings: dict[str, _Binding] = {}
        self._definitions = tomllib.loads((resources.DIRECTORY / "actions.toml").read_text("utf-8"))

    @property
    def actions(self) -> dict[str, QAction]:
        return {action_id: binding.action for action_id, binding in self._bindings.items()}

    def get_action(self, action_id: str) -> QAction:
        return self._bindings[action_id].action

    def register(
        self,
        action_id: str,
        handler: Callable[[], object],
        is_enabled: Predicate | None = None,
        is_checked: Predicate | None = None,
    ) -> None:
        """Create the action `action_id`. With `is_checked` it is checkable."""
        definition = self._definitions[action_id]
        action = QAction(definition["text"], self._window)
        action.setIconText(definition["text"].replace("&", "").rstrip("…"))
        action.setShortcuts([QKeySequence(keys) for keys in definition.get("shortcuts", "").split()])
        shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{definition['tooltip']} ({shortcut})" if shortcut else definition["tooltip"])
        action.setCheckable(is_checked is not None)
        action.triggered.connect(lambda: self._invoke_handler(handler))
        self._window.addAction(action)
        self._bindings[action_id] = _Binding(action, is_enabled, is_checked)

    def refresh(self) -> None:
        """Re-evaluate every action's enabled and checked state."""
        for binding in self._bindings.values():
            binding.action.setEnabled(binding.is_enabled is None or bool(binding.is_enabled()))
            if binding.is_checked:
                binding.action.setChecked(bool(binding.is_checked()))

    def reload_icons(self) -> None:
        for action_id, definition in self._definitions.items():
            if "icon" in definition:
                self.get_action(action_id).setIcon(
                    get_icon(definition["icon"], definition.get("icon_color", ""))
                )

    def create_button(self, action_id: str, role: str = "", show_text: bool = False) -> QToolButton:
        """`role` selects a style in `style.qss`, and implies `show_text`."""
        button = QToolButton()
        button.setDefaultAction(self.get_action(action_id))
        button.setProperty("role", role)
        button.setIconSize(ICON_SIZE)
        if show_text or role:
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        return button

    def populate_menu(self, menu: QMenu, action_ids: Iterable[str]) -> QMenu:
        menu.setToolTipsVisible(True)
        for action_id in action_ids:
            if action_id == SEPARATOR:
                menu.addSeparator()
            else:
                menu.addAction(self.get_action(action_id))
        return menu

    def _invoke_handler(self, handler: Callable[[], object]) -> None:
        commit_pending_edit()
        handler()
        self.refresh()  # Qt toggles a checkable action even if its handler changes nothing.


def commit_pending_edit() -> None:
    """Commit the focused field: tool buttons and shortcuts do not take the focus from it."""
    field = QApplication.focusWidget()
    if isinstance(field, QAbstractSpinBox):
        field.interpretText()
    elif isinstance(field, QLineEdit) and field.isModified():
        field.editingFinished.emit()
