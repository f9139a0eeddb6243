"""The stage and layer that every result image displays, with the layer's colorbar."""

from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QLayout

from viewer.models.observable import subscribe_and_call
from viewer.models.results import ResultStage
from viewer.models.state import AppState
from viewer.models.viewport import Layer
from viewer.presentation.camera_images import compute_color_scale
from viewer.presentation.layer_rendering import MASK_COLORS
from viewer.widgets.charts import Colorbar
from viewer.widgets.images import convert_to_qimage
from viewer.widgets.inputs import OptionComboBox
from viewer.widgets.layouts import STRETCH, create_row

MASK_LABELS = {Layer.INPAINTED: "inpainted", Layer.INCONSISTENCY: "contradicted by another view"}


def create_layer_selector(state: AppState) -> QLayout:
    viewport, colorbar = state.viewport, Colorbar()
    stage_selector = OptionComboBox(
        "Stage", {stage: stage.value for stage in ResultStage}, viewport.set_stage
    )
    layer_selector = OptionComboBox("Layer", {layer: layer.value for layer in Layer}, viewport.set_layer)

    def refresh_controls() -> None:
        layer = viewport.layer.value
        stage_selector.set_value(viewport.stage.value)
        layer_selector.set_value(layer)
        if color_scale := compute_color_scale(state):
            colorbar.set_gradient(
                convert_to_qimage(color_scale.render_gradient()), color_scale.format_limits()
            )
        elif layer in MASK_COLORS:
            swatch = QImage(1, 1, QImage.Format.Format_RGB32)
            swatch.fill(QColor(MASK_COLORS[layer]))
            colorbar.set_gradient(swatch, ("", MASK_LABELS[layer]))
        else:
            colorbar.set_gradient(QImage())

    subscribe_and_call(
        refresh_controls, viewport.stage, viewport.layer, state.results.by_camera_id, state.results.previews
    )
    return create_row(STRETCH, colorbar, stage_selector, layer_selector)
