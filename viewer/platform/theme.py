"""The light and dark themes, and icons tinted with their colors."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from resources import DIRECTORY

THEME_NAMES = ("system", "light", "dark")
ICON_SIZES = (16, 18, 24, 27, 32, 36, 64)

# Drawn over images and the point cloud, so they are the same in both themes.
SELECTION_COLOR = "#6cb2ff"
HOVER_COLOR = "#fff27a"
CAMERA_COLOR = "#66f0dc"  # Distinct from white walls, and from the warm colors of most rooms.
GUIDE_COLOR = "#f4f6fb"
PATH_COLOR = "#c792ff"
REFERENCE_COLOR = "#ffb84d"
WARNING_COLOR = "#ff7a59"
INPAINTED_COLOR = "#ff3dcb"
ERROR_COLOR = "#ff2d2d"
AXIS_COLORS = ("#ff5d6c", "#7ddc5a", "#4fa8ff")


@dataclass(frozen=True)
class ThemeColors:
    viewport_background: str  # darker than a white wall
    image_background: str
    window: str
    input_background: str
    button: str
    border: str
    text: str
    secondary_text: str
    accent: str
    selection: str
    success: str
    warning: str


DARK_COLORS = ThemeColors(
    viewport_background="#2b303a",
    image_background="#121419",
    window="#1c1f26",
    input_background="#14161b",
    button="#2a2e38",
    border="#333845",
    text="#e4e7ee",
    secondary_text="#929aab",
    accent="#2f7bf0",
    selection="#243a5e",
    success="#5fd38d",
    warning="#ffb057",
)
LIGHT_COLORS = ThemeColors(
    viewport_background="#737d8f",
    image_background="#dfe3ea",
    window="#f5f6f9",
    input_background="#ffffff",
    button="#e6e9ef",
    border="#d0d5df",
    text="#1c212b",
    secondary_text="#626b7c",
    accent="#1f68dd",
    selection="#d3e3fc",
    success="#14803f",
    warning="#a85400",
)


def get_theme_colors() -> ThemeColors:
    return LIGHT_COLORS if QGuiApplication.palette().window().color().lightness() > 127 else DARK_COLORS


def apply_theme(theme_name: str) -> None:
    application = cast(QApplication, QApplication.instance())
    # Without a desktop font setting, Qt falls back to a font that is too wide for the panels.
    if application.font().family() == "Sans Serif":
        application.setFont(QFont(["Inter", "Noto Sans", "Cantarell", "Sans Serif"], 9))
    is_system_light = application.styleHints().colorScheme() == Qt.ColorScheme.Light
    is_light = theme_name == "light" or (theme_name == "system" and is_system_light)
    colors = LIGHT_COLORS if is_light else DARK_COLORS
    style_sheet = Template((DIRECTORY / "style.qss").read_text("utf-8")).substitute(
        asdict(colors), icon_directory=(DIRECTORY / "icons").as_posix()
    )
    if style_sheet != application.styleSheet():
        application.setStyleSheet("")  # Qt replaces a style sheet far more slowly than it sets a first one.
        application.setPalette(_create_palette(colors))
        application.setStyleSheet(style_sheet)


def get_icon(name: str, color: str = "") -> QIcon:
    """Return the icon `name` in `color`, by default the theme's text color."""
    return _render_icon(name, color or get_theme_colors().text)


@cache
def _render_icon(name: str, color: str) -> QIcon:
    svg = (DIRECTORY / "icons" / f"{name}.svg").read_text("utf-8").replace("currentColor", color)
    renderer, icon = QSvgRenderer(svg.encode()), QIcon()
    for size in ICON_SIZES:
        for mode, opacity in ((QIcon.Mode.Normal, 1.0), (QIcon.Mode.Disabled, 0.35)):
            pixmap = QPixmap(size, size)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setOpacity(opacity)
                renderer.render(painter)
            icon.addPixmap(pixmap, mode)
    return icon


def _create_palette(colors: ThemeColors) -> QPalette:
    palette = QPalette(QColor(colors.button), QColor(colors.window))
    Role = QPalette.ColorRole
    text_roles = (Role.WindowText, Role.Text, Role.ButtonText)
    for color, roles in (
        (colors.text, (*text_roles, Role.ToolTipText)),
        (colors.input_background, (Role.Base,)),
        (colors.button, (Role.AlternateBase, Role.ToolTipBase)),
        (colors.secondary_text, (Role.PlaceholderText,)),
        (colors.accent, (Role.Highlight, Role.Accent, Role.Link)),
        ("#ffffff", (Role.HighlightedText,)),
    ):
        for role in roles:
            palette.setColor(role, QColor(color))
    for role in text_roles:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colors.secondary_text))
    return palette
