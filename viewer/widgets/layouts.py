"""Factories for labels and layouts with uniform spacing."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
type LayoutItem = QWidget | QLayout | None


def create_label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Create a plain-text label, because names and paths come from users. `role` selects its style."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setProperty("role", role)
    if wrap:
        label.setWordWrap(True)
        label.setMinimumWidth(40)  # Otherwise one long word widens the panel.
    return label


def create_footer_label(text: str = "") -> QLabel:
    """Create a one-line label whose text never affects the layout's width."""
    label = create_label(text, "secondary")
    label.setContentsMargins(10, 0, 10, 4)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return label


def set_optional_text(label: QLabel, text: str) -> None:
    """Set `text`, and hide `label` if it is empty."""
    label.setText(text)
    label.setHidden(not text)


def create_input_grid(*rows: Sequence[QWidget]) -> QGridLayout:
    """Lay out `rows` of inputs, each below a label with its accessible name."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(6)
    grid.setVerticalSpacing(3)
    for row_index, widgets in enumerate(rows):
        for column_index, widget in enumerate(widgets):
            grid.addWidget(create_label(widget.accessibleName(), "secondary"), 2 * row_index, column_index)
            grid.addWidget(widget, 2 * row_index + 1, column_index)
            grid.setColumnStretch(column_index, 1)
    return grid


def create_input_form(*widgets: QWidget) -> QGridLayout:
    """Lay out one input per row, to the right of a label with its accessible name."""
    grid = QGridLayout()
    grid.setSpacing(6)
    grid.setColumnMinimumWidth(0, 84)
    grid.setColumnStretch(1, 1)
    for row_index, widget in enumerate(widgets):
        grid.addWidget(create_label(widget.accessibleName(), "secondary"), row_index, 0)
        grid.addWidget(widget, row_index, 1)
    return grid


def create_row(*items: LayoutItem, margin: int = 0) -> QBoxLayout:
    return _populate_layout(QHBoxLayout(), items, margin)


def create_column(*items: LayoutItem, margin: int = 0) -> QBoxLayout:
    return _populate_layout(QVBoxLayout(), items, margin)


def create_container(layout: QLayout) -> QWidget:
    container = QWidget()
    container.setLayout(layout)
    return container


def create_scroll_area(widget: QWidget) -> QScrollArea:
    scroll_area = QScrollArea()
    scroll_area.setWidget(widget)
    scroll_area.setWidgetResizable(True)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return scroll_area


def _populate_layout(layout: QBoxLayout, items: Sequence[LayoutItem], margin: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(6)
    for item in items:
        if isinstance(item, QWidget):
            layout.addWidget(item)
        elif item is STRETCH:
            layout.addStretch(1)
        else:
            layout.addLayout(item)
    return layout
