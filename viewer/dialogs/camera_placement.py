"""The parameters of suggested cameras and of an orbit path."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import batched

from PySide6.QtWidgets import QCheckBox, QDialogButtonBox, QLineEdit, QPushButton, QWidget

from core.geometry.validation import MAX_IMAGE_SIDE
from viewer.dialogs.file_dialogs import request_open_path
from viewer.dialogs.form import FormDialog, create_number_input
from viewer.widgets.inputs import NumberInput, set_accessible_name
from viewer.widgets.layouts import create_input_grid, create_label, create_row

MAX_SUGGESTION_COUNT = 500
HEIGHT_LIMITS_METERS = 0.05, 100


@dataclass(frozen=True)
class SuggestionForm:
    """The values of the Suggest dialog, which persist between uses."""

    count: int
    height: float
    is_pitch_fixed: bool
    pitch: float
    image_width: int
    image_height: int
    vertical_fov: float
    camera_model_path: str  # If not empty, it replaces the image size and the field of view.
    min_measured_fraction: float
    min_spacing: float
    seed: int


def request_suggestion_settings(
    parent: QWidget,
    form: SuggestionForm,
    default_form: SuggestionForm,
    on_accept: Callable[[SuggestionForm], object],
) -> None:
    """`form` contains the initial values, and `default_form` those of the Restore defaults button."""
    inputs = {
        "count": NumberInput("Cameras", (1, MAX_SUGGESTION_COUNT), 0),
        "height": NumberInput("Above floor", HEIGHT_LIMITS_METERS, 2, suffix=" m"),
        "pitch": NumberInput("Pitch", (-89, 89), 1, suffix="°"),
        "image_width": NumberInput("Width", (16, MAX_IMAGE_SIDE), 0),
        "image_height": NumberInput("Height", (16, MAX_IMAGE_SIDE), 0),
        "vertical_fov": NumberInput("Vertical FOV", (1, 170), 1, suffix="°"),
        "min_measured_fraction": NumberInput("Min. measured fraction", (0, 1), 2),
        "min_spacing": NumberInput("Min. spacing", (0, 10), 2, suffix=" m"),
        "seed": NumberInput("Seed", (0, 2**31), 0),
    }
    rows = list(batched(inputs.values(), 3, strict=True))
    pitch_box = QCheckBox("Use this pitch for every camera")
    model_input = set_accessible_name("Camera model", QLineEdit(clearButtonEnabled=True))
    model_input.setPlaceholderText("Or a camera model: ROS or OpenCV YAML, or Open3D JSON")
    browse_button = QPushButton("Browse…", autoDefault=False)
    dialog = FormDialog(parent, "Suggest cameras", "Add cameras")

    def show_form(values: SuggestionForm) -> None:
        for name, number_input in inputs.items():
            number_input.set_value(getattr(values, name))
        pitch_box.setChecked(values.is_pitch_fixed)
        model_input.setText(values.camera_model_path)
        update_enabled_inputs()

    def read_form() -> SuggestionForm:
        numbers = {name: type(getattr(default_form, name))(field.value()) for name, field in inputs.items()}
        return SuggestionForm(
            is_pitch_fixed=pitch_box.isChecked(), camera_model_path=model_input.text().strip(), **numbers
        )

    def update_enabled_inputs() -> None:
        inputs["pitch"].setEnabled(pitch_box.isChecked())
        for number_input in rows[1]:
            number_input.setEnabled(not model_input.text().strip())

    pitch_box.toggled.connect(update_enabled_inputs)
    model_input.textChanged.connect(update_enabled_inputs)
    browse_button.clicked.connect(
        lambda: request_open_path(dialog, "Camera model", lambda path: model_input.setText(str(path)))
    )
    dialog.button_box.addButton(QDialogButtonBox.StandardButton.RestoreDefaults).clicked.connect(
        lambda: show_form(default_form)
    )
    dialog.set_content(
        create_label("Places cameras in free space, so that each sees new surface.", wrap=True),
        create_input_grid(rows[0]),
        pitch_box,
        create_input_grid(rows[1]),
        create_row(model_input, browse_button),
        create_input_grid(rows[2]),
    )
    dialog.accepted.connect(lambda: on_accept(read_form()))
    show_form(form)
    inputs["count"].setFocus()
    inputs["count"].selectAll()
    dialog.setMinimumWidth(520)
    dialog.open()


def request_orbit_settings(
    parent: QWidget, radius: float, height: float, on_accept: Callable[[float, float], object]
) -> None:
    radius_input = create_number_input("Radius", (0.1, 100), 2, radius, " m")
    height_input = create_number_input("Above floor", HEIGHT_LIMITS_METERS, 2, height, " m")
    dialog = FormDialog(parent, "Orbit", "Add cameras")
    dialog.set_content(
        create_label("Adds a closed path of eight cameras that face the clicked point.", wrap=True),
        create_input_grid((radius_input, height_input)),
    )
    dialog.accepted.connect(lambda: on_accept(radius_input.value(), height_input.value()))
    radius_input.selectAll()
    dialog.open()
