"""Hit testing of the point cloud and of everything that can be clicked or dragged in the 3D view."""

import numpy as np

from core.project.model import VirtualCamera
from viewer.controllers.navigation import get_look_through_camera
from viewer.models.state import AppState
from viewer.viewport.annotations import compute_visible_frusta
from viewer.viewport.axes_indicator import AxisTip, pick_axis_tip
from viewer.viewport.clipping_box import BoxFace, get_clipping_box
from viewer.viewport.frustum_geometry import hit_test_frustum
from viewer.viewport.gizmo import HIT_TOLERANCE_PIXELS, Gizmo, GizmoHandle
from viewer.viewport.projection import NEAR_PLANE_METERS, ViewProjection

POINT_TOLERANCE_PIXELS = 2
FRUSTUM_TOLERANCE_PIXELS = 4
OCCLUSION_TOLERANCE_METERS = 0.1

type PickTarget = AxisTip | GizmoHandle | BoxFace | VirtualCamera


def create_gizmo(state: AppState, projection: ViewProjection) -> Gizmo | None:
    """Return the active camera's gizmo, unless that camera is locked, looked through or behind the view."""
    active_camera, room_frame = state.selection.active_camera, state.scene.room_frame
    if (
        not active_camera
        or not room_frame
        or state.results.is_locked(active_camera)
        or get_look_through_camera(state)
    ):
        return None
    is_in_front = projection.compute_depths(active_camera.camera.position) > 4 * NEAR_PLANE_METERS
    return Gizmo(active_camera.camera, room_frame, projection) if is_in_front else None


def pick_point(
    state: AppState, projection: ViewProjection, pixel: np.ndarray, is_exact: bool = True
) -> np.ndarray | None:
    """Return the first visible point under `pixel`. Without `is_exact`, the coarse cloud is searched."""
    if (point_cloud := state.scene.displayed_point_cloud) is None:
        return None
    origin, direction = projection.compute_ray(pixel)
    clipping_box = get_clipping_box(state)
    entry_distance, exit_distance = (
        clipping_box.intersect_ray(origin, direction) if clipping_box else (0, np.inf)
    )
    if entry_distance > exit_distance:
        return None
    tolerance_radians = (
        0 if projection.is_orthographic else POINT_TOLERANCE_PIXELS / projection.camera.intrinsics.fy
    )
    point = (point_cloud.fine if is_exact else point_cloud.coarse).pick_point(
        origin + entry_distance * direction,
        direction,
        tolerance_radians,
        state.viewport.display.value.cull_back_faces,
    )
    return point if point is not None and (point - origin) @ direction <= exit_distance else None


def pick_camera(state: AppState, projection: ViewProjection, pixel: np.ndarray) -> VirtualCamera | None:
    """Return the nearest camera under `pixel`. One that the cloud occludes counts only if it is selected."""
    cameras, vertices = compute_visible_frusta(state, projection)
    pixels = projection.project_points(vertices)
    # The bounding-box test rejects most frusta without a per-camera call.
    tolerance = FRUSTUM_TOLERANCE_PIXELS
    is_candidate = (
        (pixels.min(axis=1) - tolerance <= pixel) & (pixel <= pixels.max(axis=1) + tolerance)
    ).all(axis=1)
    if not is_candidate.any():
        return None
    point = pick_point(state, projection, pixel, is_exact=False)
    max_depth = np.inf if point is None else projection.compute_depths(point) + OCCLUSION_TOLERANCE_METERS
    depths = projection.compute_depths(vertices).min(axis=1)
    for index in np.argsort(depths):
        is_visible = depths[index] < max_depth or cameras[index].id in state.selection.camera_ids.value
        if (
            is_candidate[index]
            and is_visible
            and hit_test_frustum(vertices[index], projection, pixel, tolerance)
        ):
            return cameras[index]
    return None


def pick_target(state: AppState, projection: ViewProjection, pixel: np.ndarray) -> PickTarget | None:
    """Return the topmost interactive element under `pixel`."""
    if get_look_through_camera(state):
        return None
    if state.viewport.display.value.show_axes and (axis_tip := pick_axis_tip(projection, pixel)):
        return axis_tip
    if (gizmo := create_gizmo(state, projection)) and (handle := gizmo.pick_handle(pixel)):
        return handle
    if clipping_box := get_clipping_box(state):
        for face, handle_pixel in clipping_box.project_handles(projection).items():
            if np.linalg.norm(pixel - handle_pixel) <= HIT_TOLERANCE_PIXELS + 2:
                return face
    return pick_camera(state, projection, pixel)
