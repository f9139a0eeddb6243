"""Conversion of the models to the frusta, paths and guides that are depth-tested against the point cloud."""

from dataclasses import replace
from functools import lru_cache
from itertools import groupby

import numpy as np

from core.project.model import VirtualCamera
from core.reconstruction.room_frame import RoomFrame
from viewer.controllers.navigation import get_look_through_camera
from viewer.models.scene import LoadedScene
from viewer.models.state import AppState
from viewer.platform import theme
from viewer.viewport.clipping_box import get_clipping_box
from viewer.viewport.frustum_geometry import (
    IMAGE_EDGES,
    SIDE_EDGES,
    UP_MARKER_EDGES,
    compute_frustum_vertices,
    convert_polyline_to_segments,
    get_edges,
)
from viewer.viewport.primitives import Annotations, ImageQuad, LineBatch, LineStyle
from viewer.viewport.projection import ViewProjection

MAX_FULL_SIZE_CAMERA_COUNT = 12  # With more cameras, inactive frusta shrink and have no name.
MIN_INACTIVE_SCALE = 0.4
REFERENCE_FRUSTUM_SCALE = 0.35
MAX_TRAJECTORY_POINT_COUNT = 400
FLOOR_MARKER_RADIUS_PIXELS = 4
GRID_MARGIN_CELL_COUNT = 3
MAX_GRID_CELL_COUNT = 25  # across the room; beyond it the spacing grows tenfold

ACTIVE_STYLE = LineStyle(theme.SELECTION_COLOR, 2.0, occluded_opacity=0.5, outline_opacity=0.8)
SELECTED_STYLE = LineStyle(theme.SELECTION_COLOR, 1.7, occluded_opacity=0.4, outline_opacity=0.8)
UNSELECTED_STYLE = LineStyle(theme.CAMERA_COLOR, 1.1, 0.9, occluded_opacity=0.25, outline_opacity=0.5)
REFERENCE_STYLE = LineStyle(theme.REFERENCE_COLOR, 1.0, 0.85, occluded_opacity=0.1, outline_opacity=0.2)
TRAJECTORY_STYLE = LineStyle(theme.REFERENCE_COLOR, 1.0, 0.55)
PATH_STYLE = LineStyle(theme.PATH_COLOR, 2.0, occluded_opacity=0.3, outline_opacity=0.3)
CLIPPING_BOX_STYLE = LineStyle(theme.GUIDE_COLOR, 1.0, 0.7, occluded_opacity=0.2)
GRID_STYLE = LineStyle("#c8d2e6", 1.0, 0.2)


def compute_visible_frusta(
    state: AppState, projection: ViewProjection
) -> tuple[list[VirtualCamera], np.ndarray]:
    """Return the virtual cameras that are drawn, and their frustum vertices."""
    display, active_camera = state.viewport.display.value, state.selection.active_camera
    cameras = list(state.project.cameras) if display.show_unselected_frusta else state.selection.cameras
    if get_look_through_camera(state):
        cameras = []
    vertices = compute_frustum_vertices(
        [camera.camera for camera in cameras], projection, display.frustum_size
    )
    # The total image area stays constant as the number of cameras grows.
    inactive_scale = np.clip(
        (MAX_FULL_SIZE_CAMERA_COUNT / max(1, len(cameras))) ** 0.5, MIN_INACTIVE_SCALE, 1
    )
    scales = np.array([1 if camera is active_camera else inactive_scale for camera in cameras])
    return cameras, vertices[:, :1] + scales[:, None, None] * (vertices - vertices[:, :1])


def build_annotations(
    state: AppState, projection: ViewProjection, hovered_camera_id: int | None
) -> Annotations:
    annotations, loaded = Annotations(), state.scene.loaded.value
    if loaded and not get_look_through_camera(state):
        _add_scan_cameras(annotations, state, loaded, projection)
        if clipping_box := get_clipping_box(state):
            annotations.lines.append(LineBatch(clipping_box.compute_edges(), CLIPPING_BOX_STYLE))
        if spline := state.selection.spline:
            annotations.lines.append(LineBatch(convert_polyline_to_segments(spline.positions), PATH_STYLE))
        _add_virtual_cameras(annotations, state, loaded.room_frame, projection, hovered_camera_id)
    return annotations


def compute_grid_spacing(room_frame: RoomFrame) -> float:
    extent = (room_frame.max_corner - room_frame.min_corner)[:2].max()
    return float(10 ** max(0, np.ceil(np.log10(extent / MAX_GRID_CELL_COUNT))))


@lru_cache(maxsize=1)
def build_floor_grid(room_frame: RoomFrame) -> LineBatch:
    """Return a grid in the floor plane that fades out beyond the room."""
    spacing = compute_grid_spacing(room_frame)
    lower, upper = np.floor(room_frame.min_corner[:2] / spacing), np.ceil(room_frame.max_corner[:2] / spacing)
    ranges = (
        np.arange(lower[axis] - GRID_MARGIN_CELL_COUNT, upper[axis] + GRID_MARGIN_CELL_COUNT + 1)
        for axis in (0, 1)
    )
    nodes = np.stack(np.meshgrid(*ranges), axis=-1)
    segments = np.concatenate(
        [convert_polyline_to_segments(line) for line in (*nodes, *nodes.swapaxes(0, 1))]
    )
    outside_distances = np.linalg.norm(segments - segments.clip(lower, upper), axis=-1)
    opacities = (1 - outside_distances / GRID_MARGIN_CELL_COUNT).clip(0)
    world_segments = spacing * segments @ room_frame.axes[:2] + room_frame.min_corner[2] * room_frame.up
    is_visible = opacities.any(axis=1)
    return LineBatch(world_segments[is_visible], GRID_STYLE, opacities[is_visible])


def _add_scan_cameras(
    annotations: Annotations, state: AppState, loaded: LoadedScene, projection: ViewProjection
) -> None:
    display, scan_cameras = state.viewport.display.value, loaded.scene.cameras
    if display.show_trajectory:
        cameras = list(scan_cameras.values())[:: 1 + len(scan_cameras) // MAX_TRAJECTORY_POINT_COUNT]
        positions = np.array([camera.position for camera in cameras])
        annotations.lines.append(LineBatch(convert_polyline_to_segments(positions), TRAJECTORY_STYLE))
    if display.show_reference_frusta:
        cameras = [
            scan_cameras[frame_id] for frame_id in scan_cameras.keys() & state.results.reference_ids.value
        ]
        vertices = compute_frustum_vertices(
            cameras, projection, REFERENCE_FRUSTUM_SCALE * display.frustum_size
        )
        if len(cameras) <= MAX_FULL_SIZE_CAMERA_COUNT:
            segments = get_edges(vertices, SIDE_EDGES + IMAGE_EDGES)
        else:  # Many overlapping frusta are illegible, so only their optical axes are drawn.
            segments = np.stack([vertices[:, 0], vertices[:, 1:5].mean(axis=1)], axis=1)
        annotations.lines.append(LineBatch(segments, REFERENCE_STYLE))
    # The selected frame's frustum is large, so it is drawn only while the frame strip is visible.
    decoded = state.scene.decoded_frame.value if state.selection.visible_frame_ids.value else None
    if decoded and all(camera.source_frame_id != decoded.frame_id for camera in state.project.cameras):
        (vertices,) = compute_frustum_vertices(
            [decoded.frame.color_camera], projection, 1.5 * display.frustum_size
        )
        annotations.images.append(ImageQuad(vertices[1:5], decoded.frame))
        style = replace(ACTIVE_STYLE, color=theme.REFERENCE_COLOR)
        annotations.lines.append(LineBatch(get_edges(vertices, SIDE_EDGES + IMAGE_EDGES), style))


def _add_virtual_cameras(
    annotations: Annotations,
    state: AppState,
    room_frame: RoomFrame,
    projection: ViewProjection,
    hovered_camera_id: int | None,
) -> None:
    display, active_camera = state.viewport.display.value, state.selection.active_camera
    cameras, all_vertices = compute_visible_frusta(state, projection)

    def get_style(camera: VirtualCamera) -> LineStyle:
        if camera is active_camera:
            return ACTIVE_STYLE
        if camera.id == hovered_camera_id:
            return replace(ACTIVE_STYLE, color=theme.HOVER_COLOR)
        if camera.id in state.selection.camera_ids.value:
            return SELECTED_STYLE
        return (
            replace(UNSELECTED_STYLE, color=theme.WARNING_COLOR)
            if state.results.get_warning(camera)
            else UNSELECTED_STYLE
        )

    styles = [get_style(camera) for camera in cameras]
    use_compact_frusta = len(cameras) > MAX_FULL_SIZE_CAMERA_COUNT
    # Wider lines are drawn last, on top.
    draw_order = sorted(range(len(cameras)), key=lambda index: (styles[index].width, styles[index].color))
    for style, indices in groupby(draw_order, styles.__getitem__):
        vertices, is_emphasized = all_vertices[list(indices)], style.width == ACTIVE_STYLE.width
        side_opacity = 1 if is_emphasized else 0.4 if use_compact_frusta else 0.7
        side_style = replace(style, width=min(style.width, 1.4), opacity=side_opacity)
        annotations.lines.append(LineBatch(get_edges(vertices, SIDE_EDGES), side_style))
        annotations.lines.append(
            LineBatch(get_edges(vertices, IMAGE_EDGES + UP_MARKER_EDGES * is_emphasized), style)
        )
        if display.show_height_lines and (is_emphasized or not use_compact_frusta):
            height_style = replace(style, width=1.0, opacity=0.95 if is_emphasized else 0.5)
            annotations.lines.append(
                LineBatch(_compute_height_lines(vertices[:, 0], room_frame, projection), height_style)
            )

    if display.show_frustum_images:
        for camera, vertices in zip(cameras, all_vertices, strict=True):
            has_image = camera is active_camera or state.results.get_current_result(camera)
            if has_image and (view := state.results.get_view(camera)):
                annotations.images.append(ImageQuad(vertices[1:5], view))


def _compute_height_lines(
    positions: np.ndarray, room_frame: RoomFrame, projection: ViewProjection
) -> np.ndarray:
    """Return a vertical segment from each position to the floor, and a circle around its floor point."""
    floor_points = positions - (positions @ room_frame.up - room_frame.min_corner[2])[:, None] * room_frame.up
    angles = np.linspace(0, 2 * np.pi, 11)
    unit_circle = convert_polyline_to_segments(
        np.column_stack([np.cos(angles), np.sin(angles)]) @ room_frame.axes[:2]
    )
    radii = FLOOR_MARKER_RADIUS_PIXELS * projection.compute_meters_per_pixel(floor_points)
    circles = floor_points[:, None, None] + radii[:, None, None, None] * unit_circle
    return np.concatenate([np.stack([positions, floor_points], axis=1), circles.reshape(-1, 2, 3)])
