"""The world axes in a corner of the 3D view. Clicking one selects an orthographic view."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from viewer.platform.theme import AXIS_COLORS
from viewer.viewport.projection import ViewProjection

AXIS_LENGTH_PIXELS = 28
TIP_RADIUS_PIXELS = 8
CORNER_OFFSET_PIXELS = 48
BACKGROUND_COLOR = QColor(24, 27, 34, 110)


@dataclass(frozen=True)
class AxisTip:
    axis_index: int
    sign: int

    @property
    def direction(self) -> np.ndarray:
        return self.sign * np.eye(3)[self.axis_index]

    @property
    def name(self) -> str:
        return f"{'+' if self.sign > 0 else '-'}{'XYZ'[self.axis_index]}"


def project_axis_tips(projection: ViewProjection) -> dict[AxisTip, np.ndarray]:
    """Return the pixel of each tip, ordered from back to front."""
    rotation = projection.camera.world_from_camera[:3, :3]
    tips = [AxisTip(axis_index, sign) for axis_index in range(3) for sign in (1, -1)]
    tips.sort(key=lambda tip: -tip.direction @ rotation[:, 2])
    return {
        tip: _get_origin(projection) + AXIS_LENGTH_PIXELS * tip.direction @ rotation[:, :2] for tip in tips
    }


def pick_axis_tip(projection: ViewProjection, pixel: np.ndarray) -> AxisTip | None:
    front_to_back = reversed(project_axis_tips(projection).items())
    return next(
        (tip for tip, center in front_to_back if np.linalg.norm(pixel - center) <= TIP_RADIUS_PIXELS + 1),
        None,
    )


def draw_axes(painter: QPainter, projection: ViewProjection, hovered_tip: object) -> None:
    origin, radius = QPointF(*_get_origin(projection)), TIP_RADIUS_PIXELS
    painter.save()
    font = painter.font()
    font.setPixelSize(10)
    font.setBold(True)
    painter.setFont(font)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(BACKGROUND_COLOR)
    background_radius = AXIS_LENGTH_PIXELS + radius + 3
    painter.drawEllipse(origin, background_radius, background_radius)
    for tip, pixel in project_axis_tips(projection).items():
        color, center = QColor(AXIS_COLORS[tip.axis_index]), QPointF(*pixel)
        if tip.sign > 0:
            painter.setPen(QPen(color, 2))
            painter.drawLine(QLineF(origin, center))
        painter.setPen(QPen(QColor("white") if tip == hovered_tip else color, 1.2))
        painter.setBrush(color if tip.sign > 0 else color.darker(330))
        tip_radius = radius if tip.sign > 0 else radius - 2.5
        painter.drawEllipse(center, tip_radius, tip_radius)
        if tip.sign > 0:
            painter.setPen(QColor("#12141a"))
            rect = QRectF(center, center).adjusted(-radius, -radius, radius, radius)
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, tip.name[1])
    painter.restore()


def _get_origin(projection: ViewProjection) -> np.ndarray:
    return np.array([projection.size[0] - CORNER_OFFSET_PIXELS, CORNER_OFFSET_PIXELS])
