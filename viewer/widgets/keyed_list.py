"""A list view whose rows are integer keys, resolved to data only when they are visible."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QListView

from viewer.widgets.painting import draw_placeholder

type ModelIndex = QModelIndex | QPersistentModelIndex
type DataGetter = Callable[[int, int], object]  # (key, Qt item data role) -> value


class KeyedListModel(QAbstractListModel):
    def __init__(self, get_data: DataGetter) -> None:
        super().__init__()
        self.keys: list[int] = []
        self._get_data = get_data

    def set_keys(self, keys: Sequence[int]) -> None:
        if list(keys) != self.keys:
            self.beginResetModel()
            self.keys = list(keys)
            self.endResetModel()

    def get_key(self, index: ModelIndex) -> int:
        return self.keys[index.row()]

    def find_index(self, key: int | None) -> QModelIndex:
        """Return the index of `key`, or an invalid index if it is absent."""
        return self.index(self.keys.index(key)) if key is not None and key in self.keys else QModelIndex()

    def rowCount(self, parent: ModelIndex = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.keys)

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        return self._get_data(self.get_key(index), role)


class KeyedListView(QListView):
    def __init__(self, name: str, get_data: DataGetter, placeholder: str) -> None:
        """`placeholder` is displayed while the list is empty."""
        super().__init__()
        self.list_model, self.placeholder = KeyedListModel(get_data), placeholder
        self.setModel(self.list_model)
        self.setAccessibleName(name)
        self.setProperty("role", "plain")
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.list_model.keys:
            with QPainter(self.viewport()) as painter:
                draw_placeholder(painter, QRectF(self.viewport().rect()), self.placeholder)
