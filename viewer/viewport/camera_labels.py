"""Non-overlapping name labels above the frusta, and the active camera's height."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from viewer.models.state import AppState
from viewer.platform.theme import get_theme_colors
from viewer.viewport.annotations import MAX_FULL_SIZE_CAMERA_COUNT, compute_visible_frusta
from viewer.viewport.gizmo import ARROW_SPAN_PIXELS, RING_RADIUS_PIXELS
from viewer.viewport.overlay_painter import LABEL_BACKGROUND_COLOR, compute_label_rect, draw_label
from viewer.viewport.projection import ViewProjection

LABEL_OFFSET_PIXELS = 14
MAX_LABEL_DISTANCE_PIXELS = 120


def draw_camera_labels(
    painter: QPainter, state: AppState, projection: ViewProjection, hovered_camera: object, has_gizmo: bool
) -> None:
    """Label the hovered camera, then the active one, then others where there is space."""
    display, active_camera = state.viewport.display.value, state.selection.active_camera
    cameras, vertices = compute_visible_frusta(state, projection)
    priorities = [2 * (camera is hovered_camera) + (camera is active_camera) for camera in cameras]
    occupied_rects: list[QRectF] = []
    for index in sorted(range(len(cameras)), key=lambda index: -priorities[index]):
        camera, is_active = cameras[index], cameras[index] is active_camera
        has_label = camera is hovered_camera or (
            display.show_camera_names and (is_active or len(cameras) <= MAX_FULL_SIZE_CAMERA_COUNT)
        )
        if not has_label or (pixel := projection.project_visible_point(camera.camera.position)) is None:
            continue
        text = camera.name
        if priorities[index] and display.show_height_lines and (room_frame := state.scene.room_frame):
            text += f" · {room_frame.get_height(camera.camera.position):.2f} m"
        frustum_height = pixel[1] - projection.project_points(vertices[index])[:, 1].min()
        min_distance = ARROW_SPAN_PIXELS[1] + 6 if is_active and has_gizmo else 6
        center = pixel - (
            0,
            LABEL_OFFSET_PIXELS + np.clip(frustum_height, min_distance, MAX_LABEL_DISTANCE_PIXELS),
        )
        center[1] = max(center[1], min(pixel[1], LABEL_OFFSET_PIXELS))  # Visible whenever the camera is.
        rect = compute_label_rect(painter, center, text)
        if not any(map(rect.intersects, occupied_rects)):
            occupied_rects.append(rect)
            if is_active and has_gizmo:
                left, top = pixel - RING_RADIUS_PIXELS
                occupied_rects.append(QRectF(left, top, 2 * RING_RADIUS_PIXELS, 2 * RING_RADIUS_PIXELS))
            draw_label(
                painter,
                center,
                text,
                QColor(get_theme_colors().accent) if is_active else LABEL_BACKGROUND_COLOR,
            )
