"""Input controls whose callbacks report user edits only, never programmatic updates."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QLineEdit, QSizePolicy, QWidget

TEXT_EDITING_KEYS = (Qt.Key.Key_A, Qt.Key.Key_C, Qt.Key.Key_V, Qt.Key.Key_X)


class _ShortcutForwarder(QObject):
    """Stops a focused text input from consuming Ctrl+letter shortcuts, such as Ctrl+Z and (on X11) Ctrl+E."""

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        return (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            and Qt.Key.Key_A <= event.key() <= Qt.Key.Key_Z
            and event.key() not in TEXT_EDITING_KEYS
        )


class NumberInput(QDoubleSpinBox):
    """Calls `on_edit` when the user finishes typing or steps the value."""

    def __init__(
        self,
        name: str,
        limits: tuple[float, float],
        decimal_count: int,
        on_edit: Callable[[float], object] | None = None,
        suffix: str = "",
    ) -> None:
        super().__init__()
        self._model_value: float | None = None
        self.setAccessibleName(name)
        self.setDecimals(decimal_count)
        self.setRange(*limits)
        self.setSuffix(suffix)
        self.setSingleStep(0.05 if decimal_count == 2 else 1)
        self.setKeyboardTracking(on_edit is None)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(56)
        self.installEventFilter(_ShortcutForwarder(self))
        if on_edit:
            self.valueChanged.connect(on_edit)

    def set_value(self, value: float) -> None:
        # An unchanged value must not overwrite text that the user is typing.
        if value != self._model_value or abs(value - self.value()) > 10 ** -self.decimals():
            self._model_value = value
            with QSignalBlocker(self):
                self.setValue(round(value, self.decimals()) + 0.0)  # Adding 0.0 normalizes -0.0.

    def textFromValue(self, value: float) -> str:
        """Omit trailing zeros, which do not fit a narrow input."""
        text, decimal_point = super().textFromValue(value), self.locale().decimalPoint()
        return text.rstrip("0").removesuffix(decimal_point) if decimal_point in text else text

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Ignore the wheel without focus, so that scrolling a panel changes no value."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class OptionComboBox(QComboBox):
    """Offers `options`, a mapping from value to label, and calls `on_select` with the selected value."""

    def __init__(
        self, name: str, options: Mapping[Any, str], on_select: Callable[[Any], object] | None = None
    ) -> None:
        super().__init__()
        self._options: dict[Any, str] = {}
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.set_options(options)
        if on_select:
            self.activated.connect(lambda: on_select(self.get_value()))

    def set_options(self, options: Mapping[Any, str]) -> None:
        if list(options.items()) != list(self._options.items()):
            self._options = dict(options)
            self.clear()
            self.addItems(list(options.values()))

    def get_value(self) -> Any:
        return list(self._options)[self.currentIndex()]

    def set_value(self, value: object) -> None:
        self.setCurrentIndex(list(self._options).index(value) if value in self._options else -1)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def set_accessible_name[W: QWidget](name: str, widget: W) -> W:
    """Name `widget` for screen readers and `create_input_grid`, and return it."""
    widget.setAccessibleName(name)
    return widget


def create_text_input(name: str, on_edit: Callable[[str], object], placeholder: str = "") -> QLineEdit:
    """Create a line edit that calls `on_edit` with its text when the user finishes a modification."""
    text_input = set_accessible_name(name, QLineEdit(placeholderText=placeholder))
    text_input.installEventFilter(_ShortcutForwarder(text_input))

    def commit_text() -> None:
        if text_input.isModified():
            text_input.setModified(False)
            on_edit(text_input.text())

    text_input.editingFinished.connect(commit_text)
    return text_input


def set_text_unless_editing(text_input: QLineEdit, text: str) -> None:
    if not text_input.isModified() and text_input.text() != text:
        text_input.setText(text)


def create_check_box(text: str, on_toggle: Callable[[bool], object], tooltip: str = "") -> QCheckBox:
    check_box = QCheckBox(text)
    check_box.setToolTip(tooltip)
    check_box.clicked.connect(lambda: on_toggle(check_box.isChecked()))
    return check_box
