"""The preset, device and weights of a completion."""

from PySide6.QtWidgets import QWidget

from core.synthesis.config import PRESET_NAMES
from viewer.models.observable import subscribe_and_call
from viewer.models.state import AppState
from viewer.widgets.action_registry import ActionRegistry
from viewer.widgets.inputs import OptionComboBox
from viewer.widgets.layouts import STRETCH, create_column, create_input_grid, create_label

PRESET_DESCRIPTIONS = {
    "draft": "Inpaints each view independently, without optimization. The fastest.",
    "standard": "Also optimizes the views for multi-view consistency.",
    "paper": "The paper's losses and schedule. Slow, and downloads VGG16 on first use.",
}
DEVICE_OPTIONS = {"auto": "Automatic", "cpu": "CPU", "cuda": "GPU (CUDA)"}


def create_preset_selector(state: AppState) -> OptionComboBox:
    options = {name: name.capitalize() for name in PRESET_NAMES}
    selector = OptionComboBox(
        "Preset", options, lambda name: state.project.edit_settings("Change preset", preset=name)
    )
    subscribe_and_call(
        lambda: selector.set_value(state.project.current.value.settings.preset), state.project.current
    )
    return selector


class CompletionSettingsPanel(QWidget):
    def __init__(self, state: AppState, actions: ActionRegistry) -> None:
        super().__init__()
        self._state = state
        self._preset_label, self._weights_label = (
            create_label("", "secondary", wrap=True),
            create_label("", "secondary", wrap=True),
        )
        self._device_selector = OptionComboBox(
            "Device",
            DEVICE_OPTIONS,
            lambda device: state.project.edit_settings("Change device", device=device),
        )
        self._default_weights_button = actions.create_button("use_default_weights", "outlined")
        self.setLayout(
            create_column(
                create_input_grid((create_preset_selector(state),)),
                self._preset_label,
                create_input_grid((self._device_selector,)),
                create_label("Denoiser", "heading"),
                self._weights_label,
                actions.create_button("choose_weights", "outlined"),
                self._default_weights_button,
                STRETCH,
                margin=10,
            )
        )
        subscribe_and_call(self._refresh_controls, state.project.current)

    def _refresh_controls(self) -> None:
        settings = self._state.project.current.value.settings
        self._preset_label.setText(PRESET_DESCRIPTIONS[settings.preset])
        self._device_selector.set_options(
            DEVICE_OPTIONS | {settings.device: DEVICE_OPTIONS.get(settings.device, settings.device)}
        )
        self._device_selector.set_value(settings.device)
        self._weights_label.setText(settings.weights.name if settings.weights else "The default weights.")
        self._default_weights_button.setVisible(settings.weights is not None)
