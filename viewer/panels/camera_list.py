"""The list of virtual cameras, with the status of each."""

from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from viewer.models.results import CameraStatus
from viewer.models.state import AppState
from viewer.platform.theme import get_theme_colors
from viewer.presentation.camera_list_binding import CameraListBinding, get_camera_data
from viewer.widgets.keyed_list import KeyedListView, ModelIndex

STATUS_COLUMN_WIDTH = 70


def create_camera_list(state: AppState) -> KeyedListView:
    view = KeyedListView(
        "Cameras", partial(get_camera_data, state), "No cameras yet.\nPress Add camera or Suggest."
    )
    view.setItemDelegate(_StatusDelegate(view, state))
    CameraListBinding(view, state)
    return view


class _StatusDelegate(QStyledItemDelegate):
    def __init__(self, view: KeyedListView, state: AppState) -> None:
        super().__init__(view)
        self._view, self._state = view, state

    def initStyleOption(self, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().initStyleOption(option, index)
        name_width = self._view.viewport().width() - STATUS_COLUMN_WIDTH - option.decorationSize.width() - 12
        option.text = option.fontMetrics.elidedText(option.text, Qt.TextElideMode.ElideRight, name_width)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().paint(painter, option, index)
        camera = self._state.project.get_camera(self._view.list_model.get_key(index))
        if camera and (status := self._state.results.get_status(camera)) is not CameraStatus.NEW:
            colors = get_theme_colors()
            status_colors = {CameraStatus.DONE: colors.success, CameraStatus.STALE: colors.warning}
            painter.setPen(QColor(status_colors.get(status, colors.secondary_text)))
            alignment = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(QRectF(option.rect).adjusted(0, 0, -8, 0), alignment, status.value)
