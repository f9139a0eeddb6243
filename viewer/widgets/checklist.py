"""A list of check boxes."""

from collections.abc import Collection, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem


class Checklist[Key](QListWidget):
    def __init__(self, name: str, labels: Mapping[Key, str], checked_keys: Collection[Key]) -> None:
        super().__init__()
        self._keys = list(labels)
        self.setAccessibleName(name)
        for key, label in labels.items():
            item = QListWidgetItem(label, self)
            item.setCheckState(Qt.CheckState.Checked if key in checked_keys else Qt.CheckState.Unchecked)

    def get_checked_keys(self) -> tuple[Key, ...]:
        return tuple(
            key
            for row_index, key in enumerate(self._keys)
            if self.item(row_index).checkState() == Qt.CheckState.Checked
        )
