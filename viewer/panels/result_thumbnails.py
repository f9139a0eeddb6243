"""A thumbnail per camera: as a strip below the 3D view, and as a grid with sorting and filters."""

import time
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import ref

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QImage, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QToolButton, QWidget

from core.project.model import VirtualCamera
from viewer.models.observable import subscribe
from viewer.models.results import CameraStatus
from viewer.models.state import AppState
from viewer.platform.theme import REFERENCE_COLOR
from viewer.presentation.camera_images import compute_color_scale, render_camera_image
from viewer.presentation.camera_list_binding import CameraListBinding, get_camera_data
from viewer.presentation.result_query import ResultQuery, SortKey, get_mean_confidence, query_cameras
from viewer.widgets.images import convert_to_qimage
from viewer.widgets.inputs import OptionComboBox, create_check_box
from viewer.widgets.layouts import STRETCH, create_column, create_label, create_row
from viewer.widgets.painting import ImageOrPlaceholder
from viewer.widgets.sliders import IntervalSlider
from viewer.widgets.thumbnail_list import Thumbnail, ThumbnailList

SUPERSAMPLING_FACTOR = 2  # source pixels per displayed pixel
RENDER_BUDGET_SECONDS = 0.008  # Of one paint event. The remaining images are rendered in later ones.
EMPTY_PLACEHOLDER = "Each camera's view will appear here."


class ResultThumbnails(ThumbnailList):
    def __init__(self, state: AppState, name: str = "Results", is_grid: bool = False) -> None:
        super().__init__(
            name, partial(get_camera_data, state), self._get_thumbnail, EMPTY_PLACEHOLDER, is_grid
        )
        self._state, self._color_scale = state, compute_color_scale(state)
        self._image_cache: dict[int, tuple[object, ImageOrPlaceholder]] = {}  # camera ID -> (inputs, image)
        self._render_seconds = 0.0  # Spent in the current paint event.
        self._deferred_ids: set[int] = set()
        self._repaint_timer = QTimer(self, singleShot=True, interval=1)
        self._repaint_timer.timeout.connect(self._repaint_deferred_cells)
        self.query = ResultQuery()
        self.binding = CameraListBinding(self, state, self._get_cameras)
        results, viewport = state.results, state.viewport
        subscribe(self._refresh_color_scale, viewport.layer, results.by_camera_id, results.previews)
        subscribe(
            self._invalidate_images,
            viewport.stage,
            viewport.layer,
            results.ground_truths,
            results.inconsistency_masks,
        )
        self.list_model.modelReset.connect(self._evict_unlisted_images)

    def showEvent(self, _event: QShowEvent) -> None:
        self.binding.refresh_rows()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._render_seconds = 0.0
        super().paintEvent(event)

    def _get_cameras(self) -> list[VirtualCamera]:
        if not self.isWrapping():
            return list(self._state.project.cameras)
        return query_cameras(self._state, self.query) if self.isVisible() else []  # No sorting during a drag.

    def _refresh_color_scale(self) -> None:
        if (color_scale := compute_color_scale(self._state)) != self._color_scale:
            self._color_scale = color_scale
            self._invalidate_images()

    def _invalidate_images(self) -> None:
        """Each image is still displayed until its replacement is rendered."""
        self._image_cache = {camera_id: (None, image) for camera_id, (_, image) in self._image_cache.items()}
        self.viewport().update()

    def _evict_unlisted_images(self) -> None:
        listed_ids = self._image_cache.keys() & self.list_model.keys
        self._image_cache = {camera_id: self._image_cache[camera_id] for camera_id in listed_ids}

    def _repaint_deferred_cells(self) -> None:
        for camera_id in self._deferred_ids:
            self.update(self.list_model.find_index(camera_id))
        self._deferred_ids.clear()

    def _get_image(self, camera: VirtualCamera) -> ImageOrPlaceholder:
        state, stage, cell_size = self._state, self._state.viewport.stage.value, self.get_cell_size()
        pixel_count = round(
            SUPERSAMPLING_FACTOR * cell_size.width() * cell_size.height() * self.devicePixelRatioF() ** 2
        )
        view = state.results.get_view(camera, stage)
        cached_inputs, cached_image = self._image_cache.get(camera.id, (None, QImage()))
        if view and cached_inputs == (ref(view), pixel_count):
            return cached_image
        if view and self._render_seconds > RENDER_BUDGET_SECONDS:
            self._deferred_ids.add(camera.id)
            self._repaint_timer.start()
            return cached_image
        start_time = time.perf_counter()
        pixels = render_camera_image(state, camera, stage, self._color_scale, pixel_count)
        image = pixels if isinstance(pixels, str) else convert_to_qimage(pixels)
        # Weak, since a cell that is not painted again would keep a replaced result.
        self._image_cache[camera.id] = (view and ref(view), pixel_count), image
        self._render_seconds += time.perf_counter() - start_time
        return image

    def _get_thumbnail(self, camera_id: int) -> Thumbnail:
        if (camera := self._state.project.get_camera(camera_id)) is None:
            return Thumbnail("", "")
        results = self._state.results
        status, coverage = results.get_status(camera), results.get_coverage(camera)
        if coverage is None:
            detail = ""
        elif self.query.sort_key is SortKey.CONFIDENCE:
            detail = f"{get_mean_confidence(results, camera):.0%} conf."
        elif (
            ground_truth := results.get_ground_truth(camera)
        ) and self.query.sort_key is not SortKey.COVERAGE:
            detail = f"{ground_truth.metrics['psnr']:.1f} dB"
        else:
            detail = f"{'≤' if results.is_coverage_upper_bound(camera) else ''}{coverage:.0%} cov."
        return Thumbnail(
            self._get_image(camera),
            camera.name,
            detail,
            badge="" if status is CameraStatus.DONE else status.value,
            badge_color=REFERENCE_COLOR if status is CameraStatus.STALE else "#ffffff",
            is_detail_warning=bool(results.get_warning(camera)),
        )


class ResultGridPage(QWidget):
    def __init__(self, state: AppState, *selection_buttons: QWidget) -> None:
        """`selection_buttons` act on the selected cameras."""
        super().__init__()
        self._state = state
        self.thumbnails = ResultThumbnails(state, "Result grid", is_grid=True)
        self._count_label = create_label("", "secondary")
        self._coverage_label, self._confidence_label = (
            create_label("", "secondary"),
            create_label("", "secondary"),
        )
        self._coverage_slider = IntervalSlider(
            "Coverage", lambda value: self._update_query(coverage_interval=value)
        )
        self._confidence_slider = IntervalSlider(
            "Confidence", lambda value: self._update_query(confidence_interval=value)
        )
        for label in (self._coverage_label, self._confidence_label):
            label.setFixedWidth(label.fontMetrics().horizontalAdvance("Confidence 100-100%"))
            label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        sort_options = {key: f"Sort by {key.value.lower()}" for key in SortKey}
        status_options = {None: "Any state"} | {status: status.value.capitalize() for status in CameraStatus}
        select_button = QToolButton()
        select_button.setText("Select shown")
        select_button.setToolTip("Select the cameras that pass the filters")
        select_button.setProperty("role", "outlined")
        select_button.clicked.connect(lambda: state.selection.select_cameras(self.thumbnails.list_model.keys))
        filter_row = create_row(
            OptionComboBox("State", status_options, lambda status: self._update_query(status=status)),
            self._coverage_label,
            self._coverage_slider,
            self._confidence_label,
            self._confidence_slider,
            margin=4,
        )
        footer_row = create_row(
            OptionComboBox("Sort", sort_options, lambda key: self._update_query(sort_key=key)),
            create_check_box("Descending", lambda is_checked: self._update_query(is_descending=is_checked)),
            STRETCH,
            self._count_label,
            select_button,
            *selection_buttons,
            margin=4,
        )
        self.setLayout(create_column(filter_row, self.thumbnails, footer_row, margin=4))
        self.thumbnails.list_model.modelReset.connect(self._refresh_count)
        subscribe(self._refresh_count, state.project.current)
        self._update_query()

    def _update_query(self, **changes: Any) -> None:
        query = self.thumbnails.query = replace(self.thumbnails.query, **changes)
        for slider, label, (lower, upper) in (
            (self._coverage_slider, self._coverage_label, query.coverage_interval),
            (self._confidence_slider, self._confidence_label, query.confidence_interval),
        ):
            slider.set_interval((lower, upper))
            label.setText(f"{slider.accessibleName()} {100 * lower:.0f}-{upper:.0%}")
        self.thumbnails.binding.refresh_rows()
        self.thumbnails.scrollToTop()
        self.thumbnails.viewport().update()

    def _refresh_count(self) -> None:
        camera_count = len(self._state.project.cameras)
        self._count_label.setText(f"{len(self.thumbnails.list_model.keys)} of {camera_count}")
        self.thumbnails.placeholder = "No camera passes the filters." if camera_count else EMPTY_PLACEHOLDER
