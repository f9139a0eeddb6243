"""The labels of a recognized region, and the frames that show the same object."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex, QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QGridLayout, QProgressBar, QWidget

from viewer.dialogs.form import FormDialog
from viewer.widgets.formatting import format_count
from viewer.widgets.images import convert_to_qimage
from viewer.widgets.inputs import set_accessible_name
from viewer.widgets.layouts import create_label
from viewer.widgets.painting import draw_selection_rect
from viewer.widgets.thumbnail_list import Thumbnail, ThumbnailList

if TYPE_CHECKING:
    from core.recognition.object_search import ObjectObservation
    from core.recognition.scene_matcher import RecognitionResult

MIN_CONFIDENT_PROBABILITY = 0.15  # Of the top label.


def show_recognition_result(
    parent: QWidget,
    result: RecognitionResult,
    on_aim: Callable[[], object],
    on_open_frame: Callable[[int], object],
) -> None:
    dialog = FormDialog(parent, "Identify object", "Aim a camera at it")
    thumbnails = {
        observation.frame_id: Thumbnail(_draw_observation(observation), f"Frame {observation.frame_id}")
        for observation in result.observations
    }
    has_depth = len(result.points) > 0
    frame_list = ThumbnailList(
        "Observations",
        lambda frame_id, role: thumbnails[frame_id].title if role == Qt.ItemDataRole.DisplayRole else None,
        thumbnails.__getitem__,
        "No other frame shows it." if has_depth else "The region has no depth, so its position is unknown.",
    )
    frame_list.list_model.set_keys(list(thumbnails))
    frame_list.setMinimumHeight(180)

    def open_frame(index: QModelIndex) -> None:
        dialog.reject()
        on_open_frame(frame_list.list_model.get_key(index))

    frame_list.activated.connect(open_frame)
    confidence_text = " (low confidence)" if result.labels[0][1] < MIN_CONFIDENT_PROBABILITY else ""
    frames_text = f"Visible in {format_count(len(thumbnails), 'other frame')}. Double-click one to open it."
    dialog.set_content(
        create_label(f"Top ImageNet classes{confidence_text}", "heading"),
        _create_probability_bars(result.labels),
        create_label(frames_text if thumbnails else "Other frames", "heading"),
        frame_list,
    )
    dialog.accept_button.setEnabled(has_depth)
    dialog.accepted.connect(on_aim)
    dialog.resize(860, 420)
    dialog.open()


def _create_probability_bars(labels: Sequence[tuple[str, float]]) -> QGridLayout:
    grid = QGridLayout()
    for row_index, (name, probability) in enumerate(labels):
        bar = set_accessible_name(
            name, QProgressBar(maximum=1000, value=round(1000 * probability), textVisible=False)
        )
        for column_index, widget in enumerate(
            (create_label(name), create_label(f"{probability:.0%}", "secondary"), bar)
        ):
            grid.addWidget(widget, row_index, column_index)
    return grid


def _draw_observation(observation: ObjectObservation) -> QImage:
    image, box = convert_to_qimage(observation.color), observation.box
    with QPainter(image) as painter:
        draw_selection_rect(painter, QRectF(QPointF(*box[:2]), QPointF(*box[2:])))
    return image
