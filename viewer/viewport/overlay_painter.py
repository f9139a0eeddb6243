"""Screen-space drawing primitives of the overlay."""

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from core.geometry.transforms import normalize_vector

MAX_LABEL_WIDTH = 180
OUTLINE_COLOR = QColor(0, 0, 0, 80)
LABEL_BACKGROUND_COLOR = QColor(18, 20, 26, 205)
LABEL_TEXT_COLOR = QColor("#f2f4f8")


def draw_segments(painter: QPainter, segments: np.ndarray, color: str, width: float) -> None:
    """Draw pixel `segments` (n, 2, 2) with a dark outline, which keeps them visible on any background."""
    lines = [QLineF(*coordinates) for coordinates in segments.reshape(-1, 4).tolist()]
    painter.setPen(QPen(OUTLINE_COLOR, width + 1.6, c=Qt.PenCapStyle.FlatCap))
    painter.drawLines(lines)
    painter.setPen(QPen(QColor(color), width, c=Qt.PenCapStyle.RoundCap))
    painter.drawLines(lines)


def draw_point(painter: QPainter, pixel: np.ndarray, color: str, radius: float) -> None:
    painter.setPen(QPen(QColor(0, 0, 0, 140), 1.2))
    painter.setBrush(QColor(color))
    painter.drawEllipse(QPointF(*pixel), radius, radius)


def draw_arrowhead(painter: QPainter, segment: np.ndarray, color: str) -> None:
    tangent = normalize_vector(segment[1] - segment[0])
    normal = tangent[::-1] * (1, -1)
    corners = segment[1] + np.array([[4, 0], [-9, 5], [-9, -5]]) @ [tangent, normal]
    painter.setPen(QPen(OUTLINE_COLOR, 1))
    painter.setBrush(QColor(color))
    painter.drawPolygon([QPointF(*corner) for corner in corners])


def compute_label_rect(
    painter: QPainter, center: ArrayLike, text: str, max_width: int = MAX_LABEL_WIDTH
) -> QRectF:
    metrics = painter.fontMetrics()
    rect = QRectF(0, 0, min(metrics.horizontalAdvance(text), max_width) + 14, metrics.height() + 4)
    rect.moveCenter(QPointF(*np.asarray(center)))
    return rect


def draw_label(
    painter: QPainter,
    center: ArrayLike,
    text: str,
    background_color: QColor = LABEL_BACKGROUND_COLOR,
    max_width: int = MAX_LABEL_WIDTH,
) -> None:
    rect = compute_label_rect(painter, center, text, max_width)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(background_color)
    painter.drawRoundedRect(rect, rect.height() / 2, rect.height() / 2)
    painter.setPen(LABEL_TEXT_COLOR)
    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, max_width + 1)
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextSingleLine, text)
