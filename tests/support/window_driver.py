"""Drives the real window with mouse and key events."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QTabBar,
    QToolButton,
    QWidget,
)

from viewer.main_window import MainWindow
from viewer.viewport.widget import Viewport

TIMEOUT_SECONDS = 240  # Covers the first compilation of the kernels on a loaded machine.
LEFT_BUTTON, RIGHT_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
NO_MODIFIER, CTRL_MODIFIER = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier


def process_events() -> None:
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def wait_until(condition: Callable[[], Any]) -> Any:
    """Process events until `condition` returns a true value, and return that value."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        process_events()
        if value := condition():
            return value
        assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s"
        time.sleep(0.005)


def convert_to_array(image: QImage) -> np.ndarray:
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return (
        np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)[..., :3].copy()
    )


def capture_canvas(viewport: Viewport) -> np.ndarray:
    """Return the canvas without its overlay, once the view has stopped moving."""
    canvas = viewport.canvas
    wait_until(lambda: canvas.is_idle)
    image = QImage(canvas.size() * canvas.devicePixelRatioF(), QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(canvas.devicePixelRatioF())
    canvas.render(image, renderFlags=QWidget.RenderFlag.DrawWindowBackground)
    return convert_to_array(image)


class WindowDriver:
    def __init__(self, window: MainWindow) -> None:
        self.window, self.state = window, window.state
        self.viewport = window.workspace.viewport
        self.error_messages: list[str] = []
        self.state.status.error_reported.connect(self.error_messages.append)
        window.show()
        assert QTest.qWaitForWindowExposed(window, TIMEOUT_SECONDS * 1000)

    @property
    def project(self):
        return self.state.project.current.value

    @property
    def scene(self):
        return self.state.scene.current.value

    @property
    def active_window(self) -> QWidget:
        return QApplication.activeModalWidget() or self.window

    # Queries.

    def get_action(self, action_id: str) -> QAction:
        return self.window.registry.get_action(action_id)

    def find_widget(self, name: str) -> Any:
        """Return the visible widget whose accessible name or button text is `name`."""
        process_events()
        widgets = [
            widget
            for widget in self.active_window.findChildren(QWidget)
            if widget.isVisible()
            if widget.accessibleName() == name
            or (isinstance(widget, QAbstractButton) and widget.text().replace("&", "") == name)
        ]
        assert widgets, f"no visible widget is named {name!r}"
        return widgets[-1]

    def get_label_text(self) -> str:
        """Return the text of every visible label in the active window."""
        process_events()
        return "\n".join(
            label.text() for label in self.active_window.findChildren(QLabel) if label.isVisible()
        )

    def project_to_viewport(self, point: np.ndarray) -> np.ndarray:
        return self.viewport.overlay.projection.project_points(np.asarray(point, float))

    def capture_canvas(self) -> np.ndarray:
        return capture_canvas(self.viewport)

    def wait_for_dialog(self) -> Any:
        wait_until(lambda: isinstance(self.active_window, QDialog))
        return self.active_window

    def wait_until_idle(self) -> None:
        wait_until(lambda: self.window.jobs.is_idle)

    # Mouse.

    def _send_mouse_event(
        self, send: Callable[..., None], widget: QWidget, position: Any, *arguments: Any
    ) -> None:
        if position is None:
            position = widget.rect().center()
        elif not isinstance(position, QPoint):
            position = QPoint(round(position[0]), round(position[1]))
        native_widget = widget if widget.windowHandle() else widget.nativeParentWidget()
        send(native_widget.windowHandle(), *arguments, widget.mapTo(native_widget, position))
        process_events()

    def move_mouse(self, widget: QWidget, position: Any) -> None:
        self._send_mouse_event(QTest.mouseMove, widget, position)

    def click(
        self, widget: QWidget | str, position: Any = None, button=LEFT_BUTTON, modifiers=NO_MODIFIER
    ) -> None:
        widget = self.find_widget(widget) if isinstance(widget, str) else widget
        self._send_mouse_event(QTest.mouseClick, widget, position, button, modifiers)

    def double_click(self, widget: QWidget, position: Any) -> None:
        self._send_mouse_event(QTest.mouseDClick, widget, position, LEFT_BUTTON, NO_MODIFIER)

    def drag(
        self, widget: QWidget, start: Any, end: Any, button=LEFT_BUTTON, before_release=lambda: None
    ) -> None:
        self.move_mouse(widget, start)
        self._send_mouse_event(QTest.mousePress, widget, start, button, NO_MODIFIER)
        for position in np.linspace(start, end, 5)[1:]:
            self.move_mouse(widget, position)
        before_release()
        self._send_mouse_event(QTest.mouseRelease, widget, end, button, NO_MODIFIER)

    def drag_active_camera(self, offset=(14, -12), before_release=lambda: None) -> None:
        start = self.project_to_viewport(self.state.selection.active_camera.camera.position).round()
        self.drag(self.viewport, start, start + offset, before_release=before_release)

    def scroll(self, widget: QWidget, position: Any, notch_count: int) -> None:
        def send_wheel_event(window, point) -> None:
            QTest.wheelEvent(window, QPointF(point), QPoint(0, 120 * notch_count))

        self._send_mouse_event(send_wheel_event, widget, position)

    def click_row(self, list_name: str, row_index: int, modifiers=NO_MODIFIER) -> None:
        view = self.find_widget(list_name)
        index = view.model().index(row_index, 0)
        view.scrollTo(index)
        self.click(view.viewport(), view.visualRect(index).center(), modifiers=modifiers)

    def select_tab(self, title: str) -> None:
        tab_bar, index = next(
            (tab_bar, index)
            for tab_bar in self.window.findChildren(QTabBar)
            for index in range(tab_bar.count())
            if tab_bar.tabText(index) == title
        )
        self.click(tab_bar, tab_bar.tabRect(index).center())

    def trigger_action(self, action_id: str) -> None:
        """Click the action's button if one is visible, or else its menu item."""
        process_events()
        action = self.get_action(action_id)
        assert action.isEnabled(), f"{action_id} is disabled"
        owners = action.associatedObjects()
        for owner in owners:
            if isinstance(owner, QToolButton) and not owner.visibleRegion().isEmpty() and not owner.menu():
                self.click(owner)
                return
        menu_bar = self.window.menuBar()
        menu = next(
            owner for owner in owners if isinstance(owner, QMenu) and owner.menuAction() in menu_bar.actions()
        )
        wait_until(
            lambda: (
                menu.isVisible() or self.click(menu_bar, menu_bar.actionGeometry(menu.menuAction()).center())
            )
        )
        self.click_menu_item(menu, action)

    def click_menu_item(self, menu: QMenu, action: QAction) -> None:
        assert menu.isVisible()
        QTest.mouseClick(menu, LEFT_BUTTON, pos=menu.actionGeometry(action).center())
        process_events()

    def select_option(self, name: str, text: str) -> None:
        combo_box = self.find_widget(name)
        popup = combo_box.view()
        wait_until(lambda: popup.isVisible() or self.click(combo_box))  # A late event can close a new popup.
        for key in (Qt.Key.Key_Home, *[Qt.Key.Key_Down] * combo_box.findText(text), Qt.Key.Key_Return):
            QTest.keyClick(popup, key)
        wait_until(lambda: not popup.isVisible())
        assert combo_box.currentText() == text

    def drop_file(self, path: Path) -> None:
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(path)])
        for event_type in (QDragEnterEvent, QDropEvent):
            event = event_type(
                QPointF(400, 300), Qt.DropAction.CopyAction, mime_data, LEFT_BUTTON, NO_MODIFIER
            )
            QApplication.sendEvent(self.window, event)

    # Keyboard.

    def activate_window(self) -> None:
        """Xvfb has no window manager to do this."""
        wait_until(lambda: self.active_window.isActiveWindow() or self.active_window.activateWindow())

    def press_keys(self, keys: str) -> None:
        self.activate_window()
        QTest.keySequence(self.active_window.windowHandle(), QKeySequence(keys))
        process_events()

    def type_text(self, field: Any, text: object, press_enter: bool = True) -> None:
        field = self.find_widget(field) if isinstance(field, str) else field
        self.activate_window()
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, str(text))
        if press_enter:
            QTest.keyClick(field, Qt.Key.Key_Return)
        process_events()

    def enter_file_path(self, path: Path) -> None:
        wait_until(lambda: isinstance(self.active_window, QFileDialog))
        self.type_text(self.active_window.findChild(QLineEdit, "fileNameEdit"), path)

    # Workflows.

    def complete_views(self) -> None:
        self.trigger_action("complete_views")
        self.wait_until_idle()
        assert len(self.state.results.current_results) == len(self.project.cameras), self.error_messages

    def save_project_as(self, path: Path) -> None:
        self.trigger_action("save_project_as")
        self.enter_file_path(path)
        wait_until(lambda: self.state.project.file_path.value == path and not self.state.is_modified)

    def dismiss_error(self) -> str:
        """Wait for an error dialog, close it and return its text."""
        text = self.wait_for_dialog().text()
        self.click("OK")
        assert self.error_messages.pop() == text
        return text
