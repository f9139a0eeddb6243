"""QPainter routines shared by several widgets."""

from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from viewer.platform.theme import SELECTION_COLOR, get_theme_colors

type ImageOrPlaceholder = QImage | str  # The string explains why there is no image.


def fit_rect(size: QSizeF, bounds: QRectF) -> QRectF:
    """Return the largest rectangle with the aspect ratio of `size`, centered in `bounds`."""
    rect = QRectF(bounds.topLeft(), size.scaled(bounds.size(), Qt.AspectRatioMode.KeepAspectRatio))
    rect.moveCenter(bounds.center())
    return rect


def draw_letterboxed_image(painter: QPainter, bounds: QRectF, image: ImageOrPlaceholder) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(get_theme_colors().image_background))
    painter.drawRoundedRect(bounds, 4, 4)
    if isinstance(image, str):
        draw_placeholder(painter, bounds, image)
    elif not image.isNull():
        rect = fit_rect(QSizeF(image.size()), bounds)
        device_size = (rect.size() * painter.device().devicePixelRatioF()).toSize()
        painter.drawImage(rect, image.scaled(device_size, mode=Qt.TransformationMode.SmoothTransformation))


def draw_selection_rect(painter: QPainter, rect: QRectF) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for color, width in (("#000000", 5), (SELECTION_COLOR, 3)):
        painter.setPen(QPen(QColor(color), width))
        painter.drawRect(rect)


def draw_placeholder(painter: QPainter, bounds: QRectF, text: str) -> None:
    painter.setPen(QColor(get_theme_colors().secondary_text))
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(bounds.adjusted(8, 0, -8, 0), flags, text)


def draw_badge(
    painter: QPainter, bounds: QRectF, text: str, color: str = "#ffffff", align_right: bool = False
) -> None:
    """Draw `text` in a top corner of `bounds`."""
    metrics = painter.fontMetrics()
    rect = QRectF(
        bounds.left() + 4, bounds.top() + 4, metrics.horizontalAdvance(text) + 10, metrics.height() + 2
    )
    if align_right:
        rect.moveRight(bounds.right() - 4)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(14, 16, 22, 200))
    painter.drawRoundedRect(rect, 4, 4)
    painter.setPen(QColor(color))
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)
