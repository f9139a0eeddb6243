"""Rectangle selection on an image."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHideEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from viewer.widgets.image_view import ImageView
from viewer.widgets.layouts import create_column
from viewer.widgets.painting import draw_badge, draw_selection_rect

MIN_SIDE_PIXELS = 8  # A smaller rectangle counts as a click.


class RubberBand(QWidget):
    """Covers `image_view` while visible. Wheel events propagate to `image_view`."""

    region_selected = Signal(object)  # left, top, right and bottom, in normalized image coordinates

    def __init__(self, image_view: ImageView) -> None:
        super().__init__()
        self._image_view = image_view
        self._corners: tuple[QPointF, QPointF] | None = None
        self.setCursor(Qt.CursorShape.CrossCursor)
        image_view.setLayout(create_column(self))
        self.hide()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_left_button = event.button() == Qt.MouseButton.LeftButton
        self._set_corners((event.position(), event.position()) if is_left_button else None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._corners:
            self._set_corners((self._corners[0], event.position()))

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        rect = self._get_selection_rect()
        self._set_corners(None)
        if min(rect.width(), rect.height()) >= MIN_SIDE_PIXELS:
            corners = map(self._image_view.normalize_position, (rect.topLeft(), rect.bottomRight()))
            self.region_selected.emit(np.ravel(list(corners)))

    def hideEvent(self, _event: QHideEvent) -> None:
        self._corners = None

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self._corners:
                draw_selection_rect(painter, self._get_selection_rect())
            else:
                draw_badge(
                    painter, self._image_view.get_visible_rect(), "Drag a box around an object. Esc cancels."
                )

    def _get_selection_rect(self) -> QRectF:
        if self._corners is None:
            return QRectF()
        return QRectF(*self._corners).normalized().intersected(self._image_view.get_image_rect())

    def _set_corners(self, corners: tuple[QPointF, QPointF] | None) -> None:
        self._corners = corners
        self.update()
