"""Binding of a list view to the project's cameras and the shared selection."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QObject, Qt

from core.project.model import VirtualCamera
from viewer.models.observable import subscribe, subscribe_and_call
from viewer.models.state import AppState
from viewer.models.viewport import Page
from viewer.platform.theme import WARNING_COLOR, get_icon, get_theme_colors
from viewer.widgets.formatting import escape_tooltip
from viewer.widgets.keyed_list import KeyedListView

Role = Qt.ItemDataRole


def get_camera_data(state: AppState, camera_id: int, role: int) -> object:
    if (camera := state.project.get_camera(camera_id)) is None:
        return None
    if role == Role.DecorationRole:
        if state.results.get_warning(camera):
            return get_icon("warning", WARNING_COLOR)
        return get_icon("camera", get_theme_colors().secondary_text)
    if role == Role.ToolTipRole:
        stale_reason = state.results.get_stale_reason(camera)
        lines = state.results.get_warning(camera), f"Stale: {stale_reason}" if stale_reason else ""
        return escape_tooltip("\n".join(filter(None, lines)))
    return camera.name if role == Role.DisplayRole else None


class CameraListBinding(QObject):
    """`get_cameras` returns the cameras to list; by default, all of them."""

    def __init__(
        self,
        view: KeyedListView,
        state: AppState,
        get_cameras: Callable[[], Iterable[VirtualCamera]] | None = None,
    ) -> None:
        super().__init__(view)
        self._view, self._state = view, state
        self._get_cameras = get_cameras or (lambda: state.project.cameras)
        self._is_syncing = False
        self._row_states: dict[int, tuple[object, ...]] = {}
        view.setSelectionMode(KeyedListView.SelectionMode.ExtendedSelection)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.selectionModel().selectionChanged.connect(self._store_selection)
        view.activated.connect(lambda: state.viewport.show_page(Page.RESULT))
        results = state.results
        subscribe(self._show_selection, state.selection.camera_ids)
        subscribe_and_call(
            self.refresh_rows,
            state.project.current,
            results.by_camera_id,
            results.previews,
            results.camera_warnings,
            results.is_completing,
        )

    def refresh_rows(self) -> None:
        """Repaint only the rows that changed, which during a drag is one."""
        results, list_model, cameras = self._state.results, self._view.list_model, list(self._get_cameras())
        self._is_syncing = True
        list_model.set_keys([camera.id for camera in cameras])
        self._is_syncing = False
        self._show_selection()
        previous_row_states, self._row_states = self._row_states, {}
        for row, camera in enumerate(cameras):
            row_state = (
                camera,
                results.get_view(camera),
                results.get_status(camera),
                results.get_warning(camera),
            )
            self._row_states[camera.id] = row_state
            if row_state != previous_row_states.get(camera.id):
                self._view.update(list_model.index(row))

    def _show_selection(self) -> None:
        all_indexes = map(self._view.list_model.find_index, self._state.selection.camera_ids.value)
        indexes = [index for index in all_indexes if index.isValid()]
        if set(indexes) != set(self._view.selectedIndexes()):
            selection, Flag = QItemSelection(), QItemSelectionModel.SelectionFlag
            for index in indexes:
                selection.select(index, index)
            self._is_syncing = True
            self._view.selectionModel().select(selection, Flag.ClearAndSelect)
            self._view.selectionModel().setCurrentIndex(
                indexes[-1] if indexes else QModelIndex(), Flag.NoUpdate
            )
            self._is_syncing = False

    def _store_selection(self) -> None:
        if not self._is_syncing:
            camera_ids = [self._view.list_model.get_key(index) for index in self._view.selectedIndexes()]
            retained_ids = [
                camera_id for camera_id in self._state.selection.camera_ids.value if camera_id in camera_ids
            ]
            self._state.selection.select_cameras(retained_ids + camera_ids)
