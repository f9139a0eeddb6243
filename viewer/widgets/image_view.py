"""An image with zoom, pan, a comparison wipe and a brush."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QWidget

from core.project.mask_painting import BrushStroke
from viewer.platform.theme import get_theme_colors
from viewer.widgets.painting import ImageOrPlaceholder, draw_badge, draw_placeholder, fit_rect

MAX_ZOOM = 40.0
ZOOM_PER_WHEEL_STEP = 1.25
WIPE_HIT_RADIUS = 10
BRUSH_RADIUS = 16


class ImageView(QWidget):
    hovered = Signal(object)  # normalized image coordinates under the cursor, or None
    stroke_painted = Signal(
        object, object
    )  # a BrushStroke, and a merge key shared by the strokes of one drag

    def __init__(self, name: str) -> None:
        super().__init__()
        self._image: ImageOrPlaceholder = ""
        self._comparison_image: QImage | None = None
        self._caption = self._comparison_caption = ""
        self._zoom, self._pan_offset, self._wipe_fraction = 1.0, QPointF(), 0.5
        self._is_brush_enabled = self._is_dragging_wipe = False
        self._cursor_position: QPointF | None = None
        self._merge_key = object()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setMinimumSize(200, 120)

    def set_image(self, image: ImageOrPlaceholder, caption: str = "") -> None:
        self._image, self._caption = image, caption
        self.update()

    def set_comparison_image(self, image: QImage | None, caption: str = "") -> None:
        """Display `image` to the left of the wipe. None removes the wipe."""
        self._comparison_image, self._comparison_caption = image, caption
        self.update()

    def set_brush_enabled(self, is_enabled: bool) -> None:
        self._is_brush_enabled = is_enabled
        # The right button erases while the brush is enabled.
        Policy = Qt.ContextMenuPolicy
        self.setContextMenuPolicy(Policy.PreventContextMenu if is_enabled else Policy.ActionsContextMenu)
        self.update()

    def get_image_rect(self) -> QRectF:
        """Return the zoomed image's rectangle in widget coordinates."""
        size = QSizeF(self._image.size()) if isinstance(self._image, QImage) else QSizeF(4, 3)
        rect = fit_rect(size, QRectF(self.rect()).adjusted(8, 8, -8, -8))
        center = rect.center() + self._pan_offset
        rect.setSize(rect.size() * self._zoom)
        rect.moveCenter(center)
        return rect

    def get_visible_rect(self) -> QRectF:
        return self.get_image_rect().intersected(QRectF(self.rect()))

    def normalize_position(self, position: QPointF) -> tuple[float, float]:
        """Convert widget coordinates to image coordinates from (0, 0) to (1, 1)."""
        rect = self.get_image_rect()
        return (position.x() - rect.left()) / rect.width(), (position.y() - rect.top()) / rect.height()

    def is_cursor_over_comparison(self) -> bool:
        cursor = self._cursor_position
        return self._comparison_image is not None and cursor is not None and cursor.x() < self._get_wipe_x()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(get_theme_colors().image_background))
            if isinstance(self._image, str):
                draw_placeholder(painter, QRectF(self.rect()), self._image)
                return
            image_rect = self.get_image_rect()
            # Nearest-neighbor magnification at high zoom keeps individual pixels distinguishable.
            is_smooth = image_rect.width() < 3 * self._image.width()
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawImage(image_rect, self._image)
            if self._comparison_image is not None:
                self._draw_wipe(painter, self._comparison_image)
            if self._caption:
                draw_badge(painter, self.get_visible_rect(), self._caption, align_right=True)
            if self._is_brush_enabled and self._cursor_position is not None:
                painter.setPen(QPen(QColor("white"), 1.5))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawEllipse(self._cursor_position, BRUSH_RADIUS, BRUSH_RADIUS)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._cursor_position, self._merge_key = event.position(), object()
        self._is_dragging_wipe = self._hit_test_wipe(event.position())
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position, buttons = event.position(), event.buttons()
        previous_position, self._cursor_position = self._cursor_position or position, position
        uv = self.normalize_position(position)
        if buttons and self._is_dragging_wipe:
            visible_rect = self.get_visible_rect()
            self._wipe_fraction = float(
                np.clip((position.x() - visible_rect.left()) / visible_rect.width(), 0, 1)
            )
        elif self._is_brush_enabled and buttons & (Qt.MouseButton.LeftButton | Qt.MouseButton.RightButton):
            radius = BRUSH_RADIUS / self.get_image_rect().width()
            is_erasing = bool(buttons & Qt.MouseButton.RightButton)
            stroke = BrushStroke(self.normalize_position(previous_position), uv, radius, is_erasing)
            self.stroke_painted.emit(stroke, self._merge_key)
        elif buttons:
            self._pan_image(position - previous_position)
        self.setCursor(
            Qt.CursorShape.SplitHCursor if self._hit_test_wipe(position) else Qt.CursorShape.CrossCursor
        )
        self.hovered.emit(uv if all(0 <= coordinate < 1 for coordinate in uv) else None)
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._is_brush_enabled:
            self._zoom, self._pan_offset = 1.0, QPointF()
        self.mousePressEvent(event)

    def leaveEvent(self, _event: QEvent) -> None:
        self._cursor_position = None
        self.hovered.emit(None)
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        zoom = float(np.clip(self._zoom * ZOOM_PER_WHEEL_STEP ** (event.angleDelta().y() / 120), 1, MAX_ZOOM))
        translation = (self.get_image_rect().center() - event.position()) * (zoom / self._zoom - 1)
        self._zoom = zoom
        self._pan_image(translation)

    def _pan_image(self, translation: QPointF) -> None:
        """Add `translation` to the offset, clamped so that the image covers its unzoomed rectangle."""
        max_offset = np.array((self.get_image_rect().size() * (1 - 1 / self._zoom) / 2).toTuple())
        self._pan_offset = QPointF(
            *np.clip((self._pan_offset + translation).toTuple(), -max_offset, max_offset)
        )
        self.update()

    def _get_wipe_x(self) -> float:
        visible_rect = self.get_visible_rect()
        return visible_rect.left() + self._wipe_fraction * visible_rect.width()

    def _hit_test_wipe(self, position: QPointF) -> bool:
        is_draggable = self._comparison_image is not None and not self._is_brush_enabled
        return is_draggable and abs(position.x() - self._get_wipe_x()) < WIPE_HIT_RADIUS

    def _draw_wipe(self, painter: QPainter, comparison_image: QImage) -> None:
        x, visible_rect = self._get_wipe_x(), self.get_visible_rect()
        painter.setClipRect(QRectF(0, 0, x, self.height()))
        painter.drawImage(self.get_image_rect(), comparison_image)
        painter.setClipping(False)
        painter.setPen(QPen(QColor("white"), 2))
        painter.setBrush(QColor(get_theme_colors().accent))
        painter.drawLine(QPointF(x, visible_rect.top()), QPointF(x, visible_rect.bottom()))
        painter.drawEllipse(QPointF(x, visible_rect.center().y()), 8, 8)
        draw_badge(painter, visible_rect, self._comparison_caption)
