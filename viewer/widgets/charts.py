"""A colorbar and a loss curve."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from viewer.platform.theme import get_theme_colors
from viewer.widgets.painting import draw_letterboxed_image

GRADIENT_WIDTH = 90
SWATCH_WIDTH = 12


class Colorbar(QWidget):
    """A gradient or a single swatch between two labels."""

    def __init__(self) -> None:
        super().__init__()
        self.labels, self._gradient = ("", ""), QImage()
        self.setFixedHeight(18)

    def set_gradient(self, gradient: QImage, labels: tuple[str, str] = ("", "")) -> None:
        """A null `gradient` collapses the widget."""
        self.labels, self._gradient = labels, gradient
        width = self.fontMetrics().horizontalAdvance("".join(labels)) + self._get_bar_width() + 14
        self.setFixedWidth(0 if gradient.isNull() else width)
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QColor(get_theme_colors().secondary_text))
            alignments = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
            for text, alignment in zip(self.labels, alignments, strict=True):
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter | alignment, text)
            left = self.fontMetrics().horizontalAdvance(self.labels[0]) + 6
            painter.drawImage(QRectF(left, 4, self._get_bar_width(), 10), self._gradient)

    def _get_bar_width(self) -> int:
        return GRADIENT_WIDTH if self._gradient.width() > 1 else SWATCH_WIDTH


class LossCurve(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.losses: Sequence[float] = ()
        self.setAccessibleName("Loss curve")
        self.setFixedHeight(64)

    def set_losses(self, losses: Sequence[float]) -> None:
        self.losses = losses
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_letterboxed_image(painter, QRectF(self.rect()), "")
            if len(self.losses) < 2:
                return
            plot_rect, losses = QRectF(self.rect()).adjusted(8, 8, -8, -8), np.array(self.losses)
            xs = np.linspace(plot_rect.left(), plot_rect.right(), len(losses))
            ys = plot_rect.bottom() - plot_rect.height() * (losses - losses.min()) / max(
                np.ptp(losses), 1e-12
            )
            painter.setPen(QPen(QColor(get_theme_colors().accent), 2))
            painter.drawPolyline([QPointF(x, y) for x, y in zip(xs, ys, strict=True)])
