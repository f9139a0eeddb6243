"""The active camera's result at full size, with a wipe against another stage and a pixel readout."""

from dataclasses import replace

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from core.project.mask_painting import BrushStroke, apply_brush_stroke
from core.project.model import VirtualCamera
from viewer.models.observable import subscribe_and_call
from viewer.models.results import ResultStage
from viewer.models.state import AppState
from viewer.models.viewport import InteractionMode, Layer, Page
from viewer.platform.theme import SELECTION_COLOR
from viewer.presentation.camera_images import compute_color_scale, render_camera_image
from viewer.presentation.layer_rendering import tint_mask
from viewer.presentation.result_query import get_mean_confidence
from viewer.presentation.result_text import format_metrics
from viewer.widgets.action_registry import ActionRegistry
from viewer.widgets.image_view import ImageView
from viewer.widgets.images import convert_to_qimage
from viewer.widgets.inputs import OptionComboBox, set_accessible_name
from viewer.widgets.layouts import STRETCH, create_column, create_footer_label, create_row
from viewer.widgets.painting import ImageOrPlaceholder
from viewer.widgets.rubber_band import RubberBand


class ResultPage(QWidget):
    def __init__(self, state: AppState, actions: ActionRegistry) -> None:
        super().__init__()
        self._state = state
        self._image_view = ImageView("Result")
        self._image_view.hovered.connect(self._refresh_readout)
        self._image_view.stroke_painted.connect(self._paint_refill_mask)
        self._image_view.addActions([actions.get_action("copy_image"), actions.get_action("save_image")])
        self._rubber_band = RubberBand(self._image_view)
        self._rubber_band.region_selected.connect(state.viewport.select_region)
        self._readout_label = set_accessible_name("Readout", create_footer_label())
        wipe_options = {None: "No wipe"} | {stage: f"Wipe: {stage.value.lower()}" for stage in ResultStage}
        self._wipe_selector = OptionComboBox("Wipe", wipe_options, lambda _stage: self._refresh_images())
        action_ids = (
            "toggle_brush",
            "clear_mask",
            "recognize_region",
            "compare_ground_truth",
            "copy_image",
            "save_image",
        )
        self.toolbar = create_row(STRETCH, self._wipe_selector, *map(actions.create_button, action_ids))
        self.setLayout(create_column(self._image_view, self._readout_label))
        results, viewport = state.results, state.viewport
        subscribe_and_call(
            self._refresh_images,
            state.project.current,
            state.selection.camera_ids,
            results.by_camera_id,
            results.previews,
            results.ground_truths,
            results.inconsistency_masks,
            viewport.stage,
            viewport.layer,
            viewport.page,
            viewport.mode,
        )

    def _refresh_images(self) -> None:
        viewport, camera = self._state.viewport, self._state.selection.active_camera
        self._image_view.set_brush_enabled(viewport.mode.value is InteractionMode.BRUSH)
        self._rubber_band.setVisible(viewport.mode.value is InteractionMode.SELECT_REGION)
        self._image_view.set_comparison_image(None)
        if viewport.page.value is not Page.RESULT or camera is None:
            self._image_view.set_image("Select a camera to see its view here.")
            self._readout_label.clear()
            return
        stage, wipe_stage = viewport.stage.value, self._wipe_selector.get_value()
        caption = stage.value if self._state.results.get_current_result(camera) else "Preview"
        self._image_view.set_image(self._render_image(camera, stage), caption)
        if wipe_stage and isinstance(wipe_image := self._render_image(camera, wipe_stage), QImage):
            self._image_view.set_comparison_image(wipe_image, wipe_stage.value)
        self._refresh_readout(None)

    def _render_image(self, camera: VirtualCamera, stage: ResultStage) -> ImageOrPlaceholder:
        image = render_camera_image(self._state, camera, stage, compute_color_scale(self._state))
        if isinstance(image, str):
            return image
        return convert_to_qimage(
            image if camera.refill_mask is None else tint_mask(image, camera.refill_mask, SELECTION_COLOR)
        )

    def _refresh_readout(self, uv: tuple[float, float] | None) -> None:
        if (camera := self._state.selection.active_camera) is None:
            return
        is_over_wipe = self._image_view.is_cursor_over_comparison()
        view = self._state.results.get_view(
            camera, self._wipe_selector.get_value() if is_over_wipe else self._state.viewport.stage.value
        )
        if uv is None or view is None:
            self._readout_label.setText(self._format_summary(camera))
            return
        x, y = int(uv[0] * view.camera.intrinsics.width), int(uv[1] * view.camera.intrinsics.height)
        depth, source = view.depth[y, x], "measured" if view.measured_mask[y, x] else "inpainted"
        depth_text = (
            f"{depth:.3f} m · {source} · confidence {view.confidence[y, x]:.0%}" if depth > 0 else "no depth"
        )
        self._readout_label.setText(f"({x}, {y}) · RGB {' '.join(map(str, view.color[y, x]))} · {depth_text}")

    def _format_summary(self, camera: VirtualCamera) -> str:
        results, viewport = self._state.results, self._state.viewport
        if results.get_current_result(camera) is None:
            reason = results.get_stale_reason(camera)
            return f"Preview{f' (stale: {reason})' if reason else ''}. Press Complete for the full view."
        if viewport.mode.value is InteractionMode.BRUSH or camera.refill_mask is not None:
            return "Brush over the pixels to inpaint again, then press Complete."
        views = (results.get_view(camera, stage) for stage in (ResultStage.INITIAL, ResultStage.COMPLETED))
        masks_by_view = results.inconsistency_masks.value
        masks = [masks_by_view[view] for view in views if view and view in masks_by_view]
        if viewport.layer.value is Layer.INCONSISTENCY and len(masks) == 2:
            return (
                f"Inconsistent pixels: {masks[0].mean():.1%} before optimization, {masks[1].mean():.1%} after"
            )
        if ground_truth := results.get_ground_truth(camera):
            return format_metrics(ground_truth)
        coverage, confidence = results.get_coverage(camera), get_mean_confidence(results, camera)
        return f"{coverage:.0%} measured · mean confidence {confidence:.0%}"

    def _paint_refill_mask(self, stroke: BrushStroke, merge_key: object) -> None:
        camera = self._state.selection.active_camera
        if camera and self._state.results.get_current_result(camera):
            refill_mask = apply_brush_stroke(camera.refill_mask, stroke, camera.camera.intrinsics)
            self._state.project.edit_cameras(
                "Paint refill mask", [replace(camera, refill_mask=refill_mask)], merge_key
            )
