"""The scan's frames: a thumbnail strip with a slider, and a page that displays one frame."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QHideEvent, QImage
from PySide6.QtWidgets import QWidget

from core.project.mask_painting import BrushStroke, apply_brush_stroke
from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.models.viewport import InteractionMode, Page
from viewer.platform.theme import ERROR_COLOR, REFERENCE_COLOR, SELECTION_COLOR, WARNING_COLOR
from viewer.presentation.layer_rendering import blend_depth_over_color, tint_mask
from viewer.widgets.action_registry import ActionRegistry
from viewer.widgets.image_view import ImageView
from viewer.widgets.images import convert_to_qimage
from viewer.widgets.inputs import create_check_box, create_text_input, set_text_unless_editing
from viewer.widgets.layouts import STRETCH, create_column, create_footer_label, create_row
from viewer.widgets.rubber_band import RubberBand
from viewer.widgets.sliders import Slider
from viewer.widgets.thumbnail_list import Thumbnail, ThumbnailList

ROLE_COLORS = {
    "reference": REFERENCE_COLOR,
    "pinned": REFERENCE_COLOR,
    "excluded": ERROR_COLOR,
    "held out": SELECTION_COLOR,
}


class FrameStrip(QWidget):
    def __init__(self, state: AppState, actions: ActionRegistry) -> None:
        super().__init__()
        self._state = state
        self._frame_roles: dict[int, str] = {}  # frame ID -> key of ROLE_COLORS
        self._thumbnails = ThumbnailList(
            "Frames",
            lambda frame_id, role: f"Frame {frame_id}" if role == Qt.ItemDataRole.DisplayRole else None,
            self._get_thumbnail,
            "The scan's frames will appear here.",
        )
        self._list_model = self._thumbnails.list_model
        self._thumbnails.selectionModel().selectionChanged.connect(self._store_selection)
        self._thumbnails.activated.connect(lambda: state.viewport.show_page(Page.FRAME))
        self._thumbnails.viewport().installEventFilter(self)
        self._slider = Slider(
            "Frame slider", lambda row: state.selection.select_frame(self._list_model.keys[row])
        )
        self._slider.setToolTip("Marks: references are orange, held-out frames blue and excluded frames red")
        self._frame_input = create_text_input("Frame number", self._select_typed_frame, "Frame")
        self._frame_input.setToolTip("Type a frame number")
        self._frame_input.setFixedWidth(58)
        self.toolbar = create_row(
            self._slider,
            self._frame_input,
            *map(actions.create_button, ("toggle_reference", "exclude_frame", "add_frame_camera")),
            actions.create_button("add_test_camera", show_text=True),
        )
        self.setLayout(create_column(self._thumbnails, margin=4))
        subscribe_and_call(self._refresh_frames, state.scene.loaded, state.selection.frame_id)
        subscribe_and_call(
            self._refresh_roles, state.scene.loaded, state.project.current, state.results.reference_ids
        )
        subscribe_and_call(self._thumbnails.viewport().update, state.scene.thumbnails)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        """Publish the visible frames, so that only their thumbnails are decoded."""
        if event.type() == QEvent.Type.Paint and self._list_model.keys:
            cell_width = max(1, self._thumbnails.get_cell_size().width())
            first_row = self._thumbnails.horizontalScrollBar().value() // cell_width
            self._state.selection.set_visible_frames(
                self._list_model.keys[first_row : first_row + self.width() // cell_width + 2]
            )
        return False

    def hideEvent(self, _event: QHideEvent) -> None:
        self._state.selection.set_visible_frames(())

    def _refresh_frames(self) -> None:
        scene, frame_id = self._state.scene.current.value, self._state.selection.frame_id.value
        self._list_model.set_keys(scene.frame_ids if scene else [])
        index = self._list_model.find_index(frame_id)
        self._slider.set_value(index.row(), maximum=max(0, len(self._list_model.keys) - 1))
        self._thumbnails.setCurrentIndex(index)
        set_text_unless_editing(self._frame_input, "" if frame_id is None else str(frame_id))

    def _refresh_roles(self) -> None:
        project = self._state.project.current.value
        role_frame_ids = (
            self._state.results.reference_ids.value,
            project.settings.pinned,
            project.settings.excluded,
            project.held_out_frame_ids,
        )
        self._frame_roles = {
            frame_id: role
            for role, frame_ids in zip(ROLE_COLORS, role_frame_ids, strict=True)
            for frame_id in frame_ids
        }
        roles = enumerate(map(self._frame_roles.get, self._list_model.keys))
        self._slider.set_marks({row: ROLE_COLORS[role] for row, role in roles if role})
        self._thumbnails.viewport().update()

    def _store_selection(self) -> None:
        for index in self._thumbnails.selectedIndexes():
            self._state.selection.select_frame(self._list_model.get_key(index))

    def _select_typed_frame(self, text: str) -> None:
        frame_ids, text = self._list_model.keys, text.strip()
        if frame_ids and text.isdecimal():
            frame_id = min(frame_ids, key=lambda candidate_id: abs(candidate_id - int(text[:12])))
            self._state.selection.select_frame(frame_id)
            if frame_id != int(text[:12]):
                self._state.status.show_message(
                    f"The scan has no usable frame {text}. The nearest is {frame_id}."
                )
        elif text:
            self._state.status.show_message(f"{text} is not a frame number.")
        self._refresh_frames()

    def _get_thumbnail(self, frame_id: int) -> Thumbnail:
        project, role = self._state.project.current.value, self._frame_roles.get(frame_id, "")
        detail = (
            "masked"
            if frame_id in project.frame_masks
            else "recovered"
            if frame_id in project.recovered_poses
            else ""
        )
        return Thumbnail(
            self._state.scene.thumbnails.value.get(frame_id, QImage()),
            f"Frame {frame_id}",
            detail,
            badge=role,
            badge_color=WARNING_COLOR if role == "excluded" else ROLE_COLORS.get(role, ""),
            is_dimmed=role in ("held out", "excluded"),
        )


class FramePage(QWidget):
    def __init__(self, state: AppState, actions: ActionRegistry) -> None:
        super().__init__()
        self._state = state
        self._image_view = ImageView("Scan frame")
        self._image_view.stroke_painted.connect(self._paint_frame_mask)
        self._image_view.addActions([actions.get_action("copy_image"), actions.get_action("save_image")])
        self._rubber_band = RubberBand(self._image_view)
        self._rubber_band.region_selected.connect(state.viewport.select_region)
        self._depth_check_box = create_check_box(
            "Depth overlay",
            lambda is_checked: state.viewport.update_display(show_frame_depth=is_checked),
            "Check that depth is registered to color",
        )
        action_ids = "toggle_brush", "clear_mask", "recognize_region", "copy_image", "save_image"
        self.toolbar = create_row(STRETCH, self._depth_check_box, *map(actions.create_button, action_ids))
        hint_label = create_footer_label(
            "Brush over a person or a mirror to exclude those pixels from every run."
        )
        self.setLayout(create_column(self._image_view, hint_label))
        viewport = state.viewport
        subscribe_and_call(
            self._refresh_image,
            state.scene.decoded_frame,
            state.project.current,
            viewport.page,
            viewport.mode,
            viewport.display,
        )

    def _refresh_image(self) -> None:
        viewport, decoded = self._state.viewport, self._state.scene.decoded_frame.value
        self._image_view.set_brush_enabled(viewport.mode.value is InteractionMode.BRUSH)
        self._rubber_band.setVisible(viewport.mode.value is InteractionMode.SELECT_REGION)
        self._depth_check_box.setChecked(viewport.display.value.show_frame_depth)
        if viewport.page.value is not Page.FRAME or decoded is None:
            self._image_view.set_image("Select a frame in the Frames strip below.")
            return
        color = decoded.frame.color
        if viewport.display.value.show_frame_depth:
            color = blend_depth_over_color(color, decoded.frame.depth)
        if (mask := self._state.project.current.value.frame_masks.get(decoded.frame_id)) is not None:
            color = tint_mask(color, mask, ERROR_COLOR)
        self._image_view.set_image(convert_to_qimage(color), f"Frame {decoded.frame_id}")

    def _paint_frame_mask(self, stroke: BrushStroke, merge_key: object) -> None:
        if decoded := self._state.scene.decoded_frame.value:
            project = self._state.project.current.value
            mask = apply_brush_stroke(
                project.frame_masks.get(decoded.frame_id), stroke, decoded.frame.color_camera.intrinsics
            )
            self._state.project.edit(
                "Paint frame mask", project.with_frame_mask(decoded.frame_id, mask), merge_key
            )
