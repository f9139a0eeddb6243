"""A fixed-height image that is computed only when it is painted."""

from collections.abc import Callable

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from viewer.widgets.painting import ImageOrPlaceholder, draw_letterboxed_image


class LazyImage(QWidget):
    def __init__(self, get_image: Callable[[], ImageOrPlaceholder], height: int) -> None:
        super().__init__()
        self._get_image = get_image
        self.setFixedHeight(height)

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_letterboxed_image(painter, QRectF(self.rect()), self._get_image())
