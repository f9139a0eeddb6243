"""The loss curve of the latest optimization."""

from PySide6.QtWidgets import QWidget

from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.widgets.charts import LossCurve
from viewer.widgets.formatting import format_count
from viewer.widgets.layouts import STRETCH, create_column, create_container, create_label, create_row


def create_loss_panel(state: AppState) -> QWidget:
    curve, caption_label = LossCurve(), create_label("", "secondary")
    panel = create_container(
        create_column(create_row(create_label("Loss", "heading"), STRETCH, caption_label), curve)
    )

    def refresh_curve() -> None:
        losses = state.results.losses.value
        curve.set_losses(losses)
        caption_label.setText(f"{losses[-1]:.3g} after {format_count(len(losses), 'step')}" if losses else "")
        panel.setHidden(not losses)

    subscribe_and_call(refresh_curve, state.results.losses)
    return panel
