"""The layout of the panels, and which tab of each area is current."""

from collections.abc import Mapping

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLayout, QMenu, QSplitter, QWidget

from viewer.models.observable import subscribe
from viewer.models.state import AppState
from viewer.models.viewport import IMAGE_MODES, Page
from viewer.panels.camera import CameraPanel
from viewer.panels.camera_list import create_camera_list
from viewer.panels.completion_settings import CompletionSettingsPanel
from viewer.panels.display import DisplayPanel
from viewer.panels.frames import FramePage, FrameStrip
from viewer.panels.layer_selector import create_layer_selector
from viewer.panels.loss import create_loss_panel
from viewer.panels.path import PathPanel
from viewer.panels.references import ReferencePanel
from viewer.panels.result import ResultPage
from viewer.panels.result_thumbnails import ResultGridPage, ResultThumbnails
from viewer.panels.scene import ScenePanel
from viewer.viewport.widget import Viewport
from viewer.widgets.action_registry import ActionRegistry
from viewer.widgets.keyed_list import KeyedListView
from viewer.widgets.layouts import (
    STRETCH,
    create_column,
    create_container,
    create_label,
    create_row,
    create_scroll_area,
)
from viewer.widgets.tabs import ToolbarTabWidget

SIDEBAR_WIDTH = 220
INSPECTOR_WIDTH = 300
STRIP_HEIGHT = 196
VIEWPORT_TOOLBAR_ACTIONS = """
    frame_all show_top_view show_side_view toggle_orthographic toggle_culling toggle_clipping_box
    toggle_completed_points toggle_snapping measure_distance capture_viewport
"""
VIEWPORT_MENU_ACTIONS = """
    look_through frame_camera level_cameras lock_results | rename_camera duplicate_cameras delete_cameras
    | complete_selection | add_camera add_path frame_all capture_viewport
"""
CAMERA_LIST_MENU_ACTIONS = """
    look_through frame_camera level_cameras lock_results | rename_camera duplicate_cameras delete_cameras
    | complete_selection export_selection add_path | copy_image save_image
"""


class Workspace(QSplitter):
    def __init__(self, state: AppState, actions: ActionRegistry) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._state, self._actions = state, actions
        self._camera_list_menu = actions.populate_menu(QMenu(self), CAMERA_LIST_MENU_ACTIONS.split())
        viewport_menu = actions.populate_menu(QMenu(self), VIEWPORT_MENU_ACTIONS.split())
        self.viewport = Viewport(state)
        self.viewport.context_menu_requested.connect(lambda position: viewport_menu.popup(position))
        self.vertical_splitter = QSplitter(Qt.Orientation.Vertical)
        _populate_splitter(
            self.vertical_splitter, {self._create_pages(): None, self._create_strips(): STRIP_HEIGHT}
        )
        _populate_splitter(
            self,
            {
                self._create_sidebar(): SIDEBAR_WIDTH,
                self.vertical_splitter: None,
                self._create_inspector(): INSPECTOR_WIDTH,
            },
        )
        subscribe(
            lambda: state.viewport.mode.value in IMAGE_MODES or self.viewport.setFocus(), state.viewport.mode
        )

    def _attach_camera_menu[V: KeyedListView](self, view: V) -> V:
        def show_menu(position: QPoint) -> None:
            self._camera_list_menu.popup(view.mapToGlobal(position))

        view.customContextMenuRequested.connect(show_menu)
        return view

    def _create_sidebar(self) -> QWidget:
        state = self._state
        buttons = map(self._actions.create_button, ("duplicate_cameras", "delete_cameras"))
        return create_container(
            create_column(
                ScenePanel(state),
                ReferencePanel(state),
                create_row(create_label("Cameras", "heading"), STRETCH, *buttons),
                self._attach_camera_menu(create_camera_list(state)),
                create_loss_panel(state),
                margin=10,
            )
        )

    def _create_pages(self) -> QWidget:
        state, actions, tabs = self._state, self._actions, ToolbarTabWidget()
        result_page, frame_page = ResultPage(state, actions), FramePage(state, actions)
        grid_page = ResultGridPage(
            state, *map(actions.create_button, ("complete_selection", "export_selection"))
        )
        self._attach_camera_menu(grid_page.thumbnails)
        pages: dict[Page, tuple[QWidget, QLayout]] = {
            Page.SCENE: (
                self.viewport,
                create_row(STRETCH, *map(actions.create_button, VIEWPORT_TOOLBAR_ACTIONS.split())),
            ),
            Page.RESULT: (result_page, result_page.toolbar),
            Page.FRAME: (frame_page, frame_page.toolbar),
            Page.GRID: (grid_page, create_layer_selector(state)),
        }
        for page, (widget, toolbar) in pages.items():
            tabs.add_tab(page.value, widget, toolbar)
        tabs.tab_bar.currentChanged.connect(lambda index: state.viewport.show_page(list(pages)[index]))
        subscribe(
            lambda: tabs.tab_bar.setCurrentIndex(list(pages).index(state.viewport.page.value)),
            state.viewport.page,
        )
        return tabs

    def _create_strips(self) -> QWidget:
        state, tabs = self._state, ToolbarTabWidget()
        result_strip, frame_strip = (
            self._attach_camera_menu(ResultThumbnails(state)),
            FrameStrip(state, self._actions),
        )
        tabs.add_tab(
            "Results", create_container(create_column(result_strip, margin=4)), create_layer_selector(state)
        )
        tabs.add_tab("Frames", frame_strip, frame_strip.toolbar)

        def follow_page() -> None:
            page = state.viewport.page.value
            tabs.setVisible(page is not Page.GRID)
            tabs.tab_bar.setCurrentIndex(
                {Page.RESULT: 0, Page.FRAME: 1}.get(page, tabs.tab_bar.currentIndex())
            )

        subscribe(follow_page, state.viewport.page)
        self._actions.get_action("complete_views").triggered.connect(lambda: tabs.tab_bar.setCurrentIndex(0))
        return tabs

    def _create_inspector(self) -> QWidget:
        state, actions, tabs = self._state, self._actions, ToolbarTabWidget()
        camera_panel = CameraPanel(state, actions)
        tabs.add_tab("Camera", create_scroll_area(camera_panel))
        tabs.add_tab("Path", create_scroll_area(PathPanel(state, actions)))
        tabs.add_tab("Run", create_scroll_area(CompletionSettingsPanel(state, actions)))
        tabs.add_tab("Display", create_scroll_area(DisplayPanel(state)))
        tabs.setMinimumWidth(INSPECTOR_WIDTH)
        actions.get_action("rename_camera").triggered.connect(lambda: tabs.tab_bar.setCurrentIndex(0))
        actions.get_action("rename_camera").triggered.connect(camera_panel.start_renaming)
        for action_id in ("add_path", "add_orbit_path"):
            actions.get_action(action_id).triggered.connect(lambda: tabs.tab_bar.setCurrentIndex(1))
        return tabs


def _populate_splitter(splitter: QSplitter, sizes: Mapping[QWidget, int | None]) -> None:
    """The widget whose size is None takes the remaining space, and cannot be collapsed."""
    splitter.setHandleWidth(1)
    for index, (widget, size) in enumerate(sizes.items()):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, size is None)
        splitter.setCollapsible(index, size is not None)
    splitter.setSizes([size or 400 for size in sizes.values()])
