"""A tab widget with a per-tab toolbar beside the tab bar."""

from PySide6.QtWidgets import QFrame, QLayout, QStackedWidget, QTabBar, QWidget

from viewer.widgets.layouts import STRETCH, create_column, create_container, create_row

HEADER_HEIGHT = 34


class ToolbarTabWidget(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.tab_bar, self._pages, self._toolbars = QTabBar(), QStackedWidget(), QStackedWidget()
        self.tab_bar.setExpanding(False)
        self.tab_bar.setUsesScrollButtons(False)
        self.tab_bar.currentChanged.connect(self._pages.setCurrentIndex)
        self.tab_bar.currentChanged.connect(self._toolbars.setCurrentIndex)
        header_layout = create_row(self.tab_bar, self._toolbars)
        header_layout.setStretch(1, 1)
        header = QFrame()
        header.setProperty("role", "header")
        header.setFixedHeight(HEADER_HEIGHT)
        header.setLayout(header_layout)
        layout = create_column(header, self._pages)
        layout.setSpacing(0)
        self.setLayout(layout)

    def add_tab(self, title: str, page: QWidget, toolbar: QLayout | None = None) -> None:
        toolbar = toolbar or create_row(STRETCH)
        toolbar.setContentsMargins(0, 0, 6, 0)
        toolbar.setSpacing(3)
        self._pages.addWidget(page)
        self._toolbars.addWidget(create_container(toolbar))
        self.tab_bar.addTab(title)
