"""Captioned thumbnails in one scrolling row, or in a grid that fills the view."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from viewer.platform.theme import get_theme_colors
from viewer.widgets.keyed_list import DataGetter, KeyedListView, ModelIndex
from viewer.widgets.painting import ImageOrPlaceholder, draw_badge, draw_letterboxed_image

CAPTION_HEIGHT = 22
PADDING = 5
MIN_GRID_CELL_WIDTH = 150
IMAGE_ASPECT_RATIO = 4 / 3


@dataclass(frozen=True)
class Thumbnail:
    image: ImageOrPlaceholder
    title: str
    detail: str = ""
    badge: str = ""
    badge_color: str = "#ffffff"
    is_dimmed: bool = False
    is_detail_warning: bool = False


class ThumbnailList(KeyedListView):
    def __init__(
        self,
        name: str,
        get_data: DataGetter,
        get_thumbnail: Callable[[int], Thumbnail],
        placeholder: str,
        is_grid: bool = False,
    ) -> None:
        super().__init__(name, get_data, placeholder)
        self.get_thumbnail = get_thumbnail
        self.setItemDelegate(_ThumbnailDelegate(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(is_grid)
        self.setMinimumHeight(96)
        self.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        if is_grid:  # A scroll bar that appears on demand causes a second layout and repaint.
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        else:
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def get_cell_size(self) -> QSize:
        scroll_bar_extent = self.horizontalScrollBar().sizeHint().height()
        if self.isWrapping():
            available_size = QSize(self.width() - scroll_bar_extent - 2, self.height())
            return compute_grid_cell_size(available_size, len(self.list_model.keys))
        height = self.height() - scroll_bar_extent
        return QSize(round((height - CAPTION_HEIGHT - PADDING) * IMAGE_ASPECT_RATIO) + 2 * PADDING, height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.doItemsLayout()  # The cell size depends on the view's size.

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.isWrapping():
            super().wheelEvent(event)
        else:
            scroll_bar = self.horizontalScrollBar()
            scroll_bar.setValue(scroll_bar.value() - event.angleDelta().y() - event.angleDelta().x())


def compute_grid_cell_size(available_size: QSize, cell_count: int) -> QSize:
    """Return the largest cell that fits `cell_count` times, or the smallest legible one if none does."""
    for column_count in range(1, max(1, available_size.width() // MIN_GRID_CELL_WIDTH) + 1):
        width = available_size.width() // column_count
        height = round((width - 2 * PADDING) / IMAGE_ASPECT_RATIO) + PADDING + CAPTION_HEIGHT
        row_count = max(1, ceil(cell_count / column_count))
        # A slightly letterboxed image is larger than the image that one more column would give.
        if row_count * height <= available_size.height() * (1 + 1 / (column_count + 1)):
            return QSize(width, min(height, available_size.height() // row_count))
    return QSize(width, height)


class _ThumbnailDelegate(QStyledItemDelegate):
    def __init__(self, view: ThumbnailList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, _option: QStyleOptionViewItem, _index: ModelIndex) -> QSize:
        return self._view.get_cell_size()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        thumbnail = self._view.get_thumbnail(self._view.list_model.get_key(index))
        colors, cell_rect = get_theme_colors(), QRectF(option.rect)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor(colors.accent), 1))
            painter.setBrush(QColor(colors.selection))
            painter.drawRoundedRect(cell_rect.adjusted(1.5, 1.5, -1.5, -0.5), 6, 6)
        image_rect = cell_rect.adjusted(PADDING, PADDING, -PADDING, -CAPTION_HEIGHT)
        painter.setOpacity(0.35 if thumbnail.is_dimmed else 1)
        draw_letterboxed_image(painter, image_rect, thumbnail.image)
        painter.setOpacity(1)
        if thumbnail.badge:
            draw_badge(painter, image_rect, thumbnail.badge, thumbnail.badge_color)

        caption_rect = QRectF(
            image_rect.left() + 2, image_rect.bottom(), image_rect.width() - 4, CAPTION_HEIGHT
        )
        title_width = int(caption_rect.width()) - option.fontMetrics.horizontalAdvance(thumbnail.detail) - 4
        title = option.fontMetrics.elidedText(thumbnail.title, Qt.TextElideMode.ElideMiddle, title_width)
        painter.setPen(QColor(colors.text))
        painter.drawText(caption_rect, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, title)
        painter.setPen(QColor(colors.warning if thumbnail.is_detail_warning else colors.secondary_text))
        painter.drawText(
            caption_rect, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, thumbnail.detail
        )
        painter.restore()
