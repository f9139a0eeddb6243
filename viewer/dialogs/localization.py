"""The correspondences of a localized image, and the list of recovered frames."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from viewer.controllers.matching import LocalizedImage
from viewer.dialogs.form import FormDialog
from viewer.platform.theme import REFERENCE_COLOR, SELECTION_COLOR
from viewer.widgets.formatting import format_count
from viewer.widgets.image_view import ImageView
from viewer.widgets.images import convert_to_qimage
from viewer.widgets.inputs import set_accessible_name
from viewer.widgets.layouts import create_label

if TYPE_CHECKING:
    from core.recognition.scene_matcher import RecoveredFrame

IMAGE_HEIGHT, IMAGE_SPACING = 480, 12
MAX_LINE_COUNT = 40


def show_correspondences(parent: QWidget, image_name: str, localized_image: LocalizedImage) -> None:
    result = localized_image.result
    image_view = ImageView("Correspondences")
    image_view.set_image(_draw_correspondences(localized_image), f"Frame {result.frame_ids[0]}")
    inliers_text = _format_inliers(len(result.inliers), result.inlier_ratio)
    text = f"Added a camera at the pose of {image_name}: {inliers_text}."
    if result.focal_length_was_optimized:
        text += " The focal length was estimated too."
    dialog = FormDialog(parent, "Camera from image", "Close", can_cancel=False)
    dialog.set_content(create_label(text, wrap=True), image_view).setStretchFactor(image_view, 1)
    dialog.resize(1000, 500)
    dialog.open()


def confirm_recovered_frames(
    parent: QWidget,
    frames: Sequence[RecoveredFrame],
    lost_frame_count: int,
    on_accept: Callable[[list[RecoveredFrame]], object],
) -> None:
    frame_list = set_accessible_name("Localized frames", QListWidget())
    frame_list.setIconSize(QSize(96, 72))
    for frame in frames:
        text = f"Frame {frame.frame_id}: {_format_inliers(frame.inlier_count, frame.inlier_ratio)}"
        item = QListWidgetItem(QIcon(QPixmap.fromImage(convert_to_qimage(frame.thumbnail))), text, frame_list)
        item.setCheckState(Qt.CheckState.Checked)

    def get_checked_frames() -> list[RecoveredFrame]:
        return [
            frame
            for row_index, frame in enumerate(frames)
            if frame_list.item(row_index).checkState() == Qt.CheckState.Checked
        ]

    text = (
        f"Localized {len(frames):,} of {format_count(lost_frame_count, 'lost frame')}. Checked frames can be "
        "references. Their poses are stored in the project; the scan is not changed."
    )
    dialog = FormDialog(parent, "Recover lost frames", "Accept")
    dialog.set_content(create_label(text, wrap=True), frame_list)
    frame_list.itemChanged.connect(lambda: dialog.accept_button.setEnabled(bool(get_checked_frames())))
    dialog.accepted.connect(lambda: on_accept(get_checked_frames()))
    dialog.resize(560, 460)
    dialog.open()


def _format_inliers(inlier_count: int, inlier_ratio: float) -> str:
    return f"{format_count(inlier_count, 'inlier')}, inlier ratio {inlier_ratio:.0%}"


def _draw_correspondences(localized_image: LocalizedImage) -> QImage:
    """Draw the query image beside the best frame, with a dot for each inlier and a line for a sample."""
    query_color, frame, result = localized_image.color, localized_image.best_frame, localized_image.result
    inliers = result.inliers[result.inliers.frame_ids == result.frame_ids[0]]
    query_image, frame_image = (
        convert_to_qimage(color).scaledToHeight(IMAGE_HEIGHT, Qt.TransformationMode.SmoothTransformation)
        for color in (query_color, frame.color)
    )
    frame_x = query_image.width() + IMAGE_SPACING
    query_pixels = inliers.pixels * IMAGE_HEIGHT / len(query_color)
    frame_pixels = frame.color_camera.project(inliers.points)[0] * IMAGE_HEIGHT / len(frame.color) + (
        frame_x,
        0,
    )
    image = QImage(frame_x + frame_image.width(), IMAGE_HEIGHT, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.drawImage(0, 0, query_image)
        painter.drawImage(frame_x, 0, frame_image)
        painter.setPen(QPen(QColor(REFERENCE_COLOR), 3, c=Qt.PenCapStyle.RoundCap))
        for pixel in (*query_pixels, *frame_pixels):
            painter.drawPoint(QPointF(*pixel))
        painter.setPen(QPen(QColor(SELECTION_COLOR), 1.2))
        for index in np.random.default_rng(0).permutation(len(inliers))[:MAX_LINE_COUNT]:
            painter.drawLine(QPointF(*query_pixels[index]), QPointF(*frame_pixels[index]))
    return image
