"""A slider with colored marks, and a slider with two handles."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QLineF, QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSlider, QWidget

from viewer.platform.theme import SELECTION_COLOR, get_theme_colors

HANDLE_RADIUS = 6  # matches style.qss
MIN_INTERVAL_LENGTH = KEYBOARD_STEP = 0.02


class Slider(QSlider):
    """Calls `on_move` when the user moves it."""

    def __init__(self, name: str, on_move: Callable[[int], object], limits: tuple[int, int] = (0, 0)) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.marks: Mapping[int, str] = {}
        self.setAccessibleName(name)
        self.setRange(*limits)
        self.setMinimumWidth(80)
        self.valueChanged.connect(on_move)

    def set_value(self, value: int, maximum: int | None = None) -> None:
        with QSignalBlocker(self):
            self.setMaximum(self.maximum() if maximum is None else maximum)
            self.setValue(value)

    def set_marks(self, marks: Mapping[int, str]) -> None:
        """Draw a tick at each slider value in `marks`, in the color that it maps to."""
        self.marks = marks
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        center_y, value_span = self.height() / 2, max(1, self.maximum() - self.minimum())
        with QPainter(self) as painter:
            for value, color in self.marks.items():
                x = round(_convert_fraction_to_x(self, (value - self.minimum()) / value_span))
                painter.fillRect(QRectF(x - 1, center_y - 9, 2, 6), QColor(color))


class IntervalSlider(QWidget):
    """Selects a subinterval of [0, 1]. Arrow keys move the upper handle; with Shift, the lower one."""

    def __init__(self, name: str, on_move: Callable[[tuple[float, float]], object]) -> None:
        super().__init__()
        self.interval = 0.0, 1.0
        self.color = SELECTION_COLOR
        self._on_move = on_move
        self._is_dragging_lower = False
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMinimumSize(80, 18)

    def set_interval(self, interval: tuple[float, float]) -> None:
        self.interval = interval
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        colors, y = get_theme_colors(), self.height() / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.3)
            for color, interval in ((colors.border, (0, 1)), (self.color, self.interval)):
                left, right = (_convert_fraction_to_x(self, fraction) for fraction in interval)
                painter.setPen(QPen(QColor(color), 4, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(QLineF(left, y, right, y))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors.accent if self.hasFocus() else colors.text))
            for x in (left, right):
                painter.drawEllipse(QPointF(x, y), HANDLE_RADIUS, HANDLE_RADIUS)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._is_dragging_lower = self._get_fraction(event) < sum(self.interval) / 2
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._on_move(move_interval_bound(self.interval, self._is_dragging_lower, self._get_fraction(event)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        direction = (event.key() == Qt.Key.Key_Right) - (event.key() == Qt.Key.Key_Left)
        is_lower = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        event.setAccepted(direction != 0)
        if direction:
            fraction = self.interval[not is_lower] + direction * KEYBOARD_STEP
            self._on_move(move_interval_bound(self.interval, is_lower, fraction))

    def _get_fraction(self, event: QMouseEvent) -> float:
        return (event.position().x() - HANDLE_RADIUS) / (self.width() - 2 * HANDLE_RADIUS)


def move_interval_bound(interval: tuple[float, float], is_lower: bool, value: float) -> tuple[float, float]:
    """Move one bound of `interval` to `value`, keeping it a nonempty subinterval of [0, 1]."""
    lower, upper = interval
    if is_lower:
        return max(0.0, min(value, upper - MIN_INTERVAL_LENGTH)), upper
    return lower, min(1.0, max(value, lower + MIN_INTERVAL_LENGTH))


def _convert_fraction_to_x(slider: QWidget, fraction: float) -> float:
    return HANDLE_RADIUS + fraction * (slider.width() - 2 * HANDLE_RADIUS)
