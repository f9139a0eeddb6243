"""Information that opening a scan may need from the user."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QButtonGroup, QLineEdit, QListWidget, QRadioButton, QWidget

from core.datasets.calibration_overrides import CalibrationOverrides, MissingCalibrationError
from core.datasets.validation.errors import InconsistentScanError
from viewer.dialogs.form import FormDialog
from viewer.widgets.inputs import NumberInput, OptionComboBox, set_accessible_name
from viewer.widgets.layouts import LayoutItem, create_input_grid, create_label

DEPTH_UNIT_LABELS = {1000.0: "Millimeters", 5000.0: "0.2 mm (TUM)", 6553.5: "Replica", 1.0: "Meters"}


class CalibrationDialog(FormDialog):
    """The focal lengths and the depth scale start blank, so that no default passes for a measurement."""

    def __init__(
        self,
        parent: QWidget,
        error: MissingCalibrationError,
        overrides: CalibrationOverrides,
        on_accept: Callable[[CalibrationOverrides], object],
    ) -> None:
        super().__init__(parent, "Missing calibration", "Open")
        self._missing_fields = error.missing_fields
        self._intrinsics_inputs = [NumberInput(name, (0, 1e6), 3) for name in ("fx", "fy", "cx", "cy")]
        self._scale_input = NumberInput("Units per meter", (0, 1e6), 1)
        self._required_inputs: list[NumberInput] = []
        items: list[LayoutItem] = []
        if "intrinsics" in error.missing_fields:
            width, height = error.color_size
            self._intrinsics_inputs[2].set_value((width - 1) / 2)
            self._intrinsics_inputs[3].set_value((height - 1) / 2)
            text = f"Enter the intrinsics of the scan's {width} x {height} color images, in pixels."
            items += [create_label(text, wrap=True), create_input_grid(self._intrinsics_inputs)]
            self._required_inputs += self._intrinsics_inputs[:2]
        if "depth_scale" in error.missing_fields:
            unit_input = OptionComboBox("Depth unit", DEPTH_UNIT_LABELS, self._scale_input.setValue)
            unit_input.set_value(None)
            text = "Choose the unit of the scan's depth images."
            items += [create_label(text, wrap=True), create_input_grid((unit_input, self._scale_input))]
            self._required_inputs.append(self._scale_input)
        for number_input in self._required_inputs:
            number_input.setSpecialValueText(" ")
            number_input.valueChanged.connect(self._update_accept_button)
        self.set_content(*items)
        self._update_accept_button()
        self.accepted.connect(lambda: on_accept(self._apply_inputs(overrides)))

    def _update_accept_button(self) -> None:
        self.accept_button.setEnabled(all(number_input.value() > 0 for number_input in self._required_inputs))

    def _apply_inputs(self, overrides: CalibrationOverrides) -> CalibrationOverrides:
        if "intrinsics" in self._missing_fields:
            fx, fy, cx, cy = (number_input.value() for number_input in self._intrinsics_inputs)
            overrides = replace(overrides, intrinsics=(fx, fy, cx, cy))
        if "depth_scale" in self._missing_fields:
            overrides = replace(overrides, depth_scale=self._scale_input.value())
        return overrides


def request_interpretation(
    parent: QWidget, error: InconsistentScanError, on_accept: Callable[[CalibrationOverrides], object]
) -> None:
    """No choice is preselected: each gives different geometry."""
    dialog = FormDialog(parent, "Inconsistent scan", "Open")
    button_group = QButtonGroup(dialog)
    for index, choice in enumerate(error.choices):
        button_group.addButton(QRadioButton(choice.label), index)
        button_group.button(index).setToolTip(f"On the command line: {choice.option}")
    dialog.set_content(create_label(str(error), wrap=True), *button_group.buttons())
    dialog.accept_button.setEnabled(False)
    button_group.idToggled.connect(lambda: dialog.accept_button.setEnabled(True))
    dialog.accepted.connect(lambda: on_accept(error.choices[button_group.checkedId()].overrides))
    dialog.open()


class ScanChoiceDialog(FormDialog):
    def __init__(
        self, parent: QWidget, scan_paths: Sequence[Path], on_accept: Callable[[Path], object]
    ) -> None:
        super().__init__(parent, "Choose a scan", "Open")
        directory = Path(os.path.commonpath(scan_paths))
        self._scan_list = QListWidget()
        self._scan_list.addItems([str(path.relative_to(directory)) for path in scan_paths])
        self._scan_list.setCurrentRow(0)
        self._scan_list.itemDoubleClicked.connect(self.accept)
        search_input = set_accessible_name("Search", QLineEdit(placeholderText="Search"))
        search_input.textChanged.connect(self._filter_scans)
        summary_label = create_label(f"{directory} contains {len(scan_paths):,} scans.", wrap=True)
        self.set_content(summary_label, search_input, self._scan_list)
        self.accepted.connect(lambda: on_accept(scan_paths[self._scan_list.currentRow()]))

    def _filter_scans(self, query: str) -> None:
        items = [self._scan_list.item(row_index) for row_index in range(self._scan_list.count())]
        for item in items:
            item.setHidden(query.casefold() not in item.text().casefold())
        matching_items = [item for item in items if not item.isHidden()]
        self.accept_button.setEnabled(bool(matching_items))
        if matching_items:
            self._scan_list.setCurrentItem(matching_items[0])
