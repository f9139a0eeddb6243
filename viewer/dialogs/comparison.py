"""The table of metrics against ground truth, the layout of a figure, and the names of kept runs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialogButtonBox,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from core.export.comparison_figure import FigureColumn
from core.export.score_table import ScoreRow, ScoreTable
from viewer.dialogs.form import FormDialog
from viewer.widgets.checklist import Checklist
from viewer.widgets.inputs import OptionComboBox, set_accessible_name
from viewer.widgets.layouts import create_input_grid, create_label

MAX_RUN_NAME_LENGTH = 200


@dataclass(frozen=True)
class FigureChoice:
    camera_ids: tuple[int, ...]
    columns: tuple[FigureColumn, ...]
    include_runs: bool
    suffix: str


def show_score_table(
    parent: QWidget, table: ScoreTable, buttons: Mapping[str, Callable[[FormDialog], object]]
) -> None:
    """`buttons` maps the text of each extra button to a callback that receives the dialog."""
    headers = ["Run", "View", "Held out", *(column.label for column in table.columns)]
    table_widget = set_accessible_name("Metrics", QTableWidget(len(table.rows), len(headers)))
    table_widget.setHorizontalHeaderLabels(headers)
    table_widget.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table_widget.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    table_widget.setShowGrid(False)
    table_widget.verticalHeader().hide()
    for row_index, row in enumerate(table.rows):
        for column_index, text in enumerate(_format_row(table, row)):
            item, font = QTableWidgetItem(text), table_widget.font()
            font.setBold(row.is_mean)
            item.setFont(font)
            item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            table_widget.setItem(row_index, column_index, item)
    table_widget.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    table_widget.horizontalHeader().setStretchLastSection(True)
    dialog = FormDialog(parent, "Compare with ground truth", "Close", can_cancel=False)
    for text, callback in buttons.items():
        button = dialog.button_box.addButton(text, QDialogButtonBox.ButtonRole.ActionRole)
        button.clicked.connect(lambda *_, callback=callback: callback(dialog))
    dialog.set_content(table_widget)
    dialog.resize(960, 420)
    dialog.open()


def request_figure_layout(
    parent: QWidget,
    camera_names: Mapping[int, str],
    default_choice: FigureChoice,
    has_runs: bool,
    on_accept: Callable[[FigureChoice], object],
) -> None:
    row_list = Checklist("Rows", camera_names, default_choice.camera_ids)
    column_list = Checklist(
        "Columns", {column: column.label for column in FigureColumn}, default_choice.columns
    )
    format_input = OptionComboBox("Format", {".png": "PNG", ".pdf": "PDF"})
    format_input.set_value(".pdf" if default_choice.suffix == ".pdf" else ".png")
    runs_box = QCheckBox("Include kept runs")
    runs_box.setChecked(default_choice.include_runs)
    runs_box.setEnabled(has_runs)
    dialog = FormDialog(parent, "Export figure", "Export…")
    dialog.set_content(
        create_input_grid((row_list, column_list)), runs_box, create_input_grid((format_input,))
    )

    def get_choice() -> FigureChoice:
        return FigureChoice(
            row_list.get_checked_keys(),
            column_list.get_checked_keys(),
            runs_box.isChecked(),
            format_input.get_value(),
        )

    def update_accept_button() -> None:
        dialog.accept_button.setEnabled(bool(get_choice().camera_ids and get_choice().columns))

    row_list.itemChanged.connect(update_accept_button)
    column_list.itemChanged.connect(update_accept_button)
    dialog.accepted.connect(lambda: on_accept(get_choice()))
    dialog.open()


def request_run_name(
    parent: QWidget, default_name: str, existing_names: Collection[str], on_accept: Callable[[str], object]
) -> None:
    name_input = set_accessible_name("Run name", QLineEdit(default_name, maxLength=MAX_RUN_NAME_LENGTH))
    dialog = FormDialog(parent, "Keep run", "Keep")
    text = "Stores the current results in the project, for comparison with later runs."
    dialog.set_content(create_label(text, wrap=True), create_input_grid((name_input,)))
    name_input.textChanged.connect(
        lambda name: dialog.accept_button.setEnabled(name.strip() not in ("", *existing_names))
    )
    dialog.accepted.connect(lambda: on_accept(name_input.text().strip()))
    name_input.selectAll()
    dialog.open()


def request_runs_to_delete(
    parent: QWidget, names: Sequence[str], on_accept: Callable[[tuple[str, ...]], object]
) -> None:
    run_list = Checklist("Kept runs", {name: name for name in names}, ())
    dialog = FormDialog(parent, "Delete kept runs", "Delete")
    dialog.set_content(run_list)
    dialog.accept_button.setEnabled(False)
    run_list.itemChanged.connect(lambda: dialog.accept_button.setEnabled(bool(run_list.get_checked_keys())))
    dialog.accepted.connect(lambda: on_accept(run_list.get_checked_keys()))
    dialog.open()


def _format_row(table: ScoreTable, row: ScoreRow) -> list[str]:
    scores = [
        column.format_value(row.scores[column.key]) if column.key in row.scores else ""
        for column in table.columns
    ]
    return [row.run_name, row.view_name, "yes" if row.is_held_out else "no", *scores]
