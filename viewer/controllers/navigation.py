"""Navigation of the 3D view, which follows the orbit camera, a virtual camera or a path."""

import numpy as np

from core.geometry.camera import Camera
from core.structures.rendered_view import RenderedView
from viewer.models.observable import defer_signals
from viewer.models.orbit_camera import OrbitCamera
from viewer.models.state import AppState
from viewer.models.viewport import InteractionMode

LOOK_THROUGH_PIVOT_METERS = 2.0  # Scales pan and zoom while looking through a camera.
OVERVIEW_PITCH_DEGREES = -38.0
OVERVIEW_YAW_OFFSET_DEGREES = 28.0
OUTLIER_PERCENT = 1.5  # of the points, at each end of a horizontal axis, that a perspective view may crop
MIN_MEAN_DIRECTION_LENGTH = 0.4  # Below it, the cameras face no common wall.
CAMERA_HEADROOM_METERS = 0.5  # Keeps a camera's gizmo and label inside a framed view.
POINT_STRIDE = 6  # Framing runs on the GUI thread while a scan loads.


def get_look_through_camera(state: AppState) -> Camera | None:
    """Return the virtual or path camera that replaces the orbit camera, if any."""
    mode = state.viewport.mode.value
    if mode is InteractionMode.PLAYBACK and (spline := state.selection.spline):
        return spline.evaluate(state.viewport.playhead.value)
    if mode is InteractionMode.LOOK_THROUGH and (active_camera := state.selection.active_camera):
        return active_camera.camera
    return None


def get_playback_view(state: AppState) -> RenderedView | None:
    """Return the engine's view that replaces the point cloud during playback, if it has one yet."""
    is_playback = state.viewport.mode.value is InteractionMode.PLAYBACK and state.selection.path
    return state.results.playback_view.value if is_playback else None


def get_navigation_camera(state: AppState) -> OrbitCamera:
    """Return the camera that navigation input moves."""
    if camera := get_look_through_camera(state):
        return OrbitCamera(camera.world_from_camera, LOOK_THROUGH_PIVOT_METERS)
    return state.viewport.orbit_camera.value


def set_navigation_camera(state: AppState, orbit_camera: OrbitCamera, merge_key: object = None) -> None:
    """Move the active camera in LOOK_THROUGH mode, and otherwise the orbit camera."""
    active_camera = state.selection.active_camera
    if state.viewport.mode.value is not InteractionMode.LOOK_THROUGH or active_camera is None:
        restore_orbit_camera(state, orbit_camera)
    elif state.results.is_locked(active_camera):
        state.status.show_message(f"{active_camera.name} is locked. Unlock it to move it.")
    else:
        camera = Camera(active_camera.camera.intrinsics, orbit_camera.world_from_camera)
        state.project.edit_cameras("Move camera", [active_camera.with_camera(camera)], merge_key)


def restore_orbit_camera(state: AppState, orbit_camera: OrbitCamera) -> None:
    """View the scene from `orbit_camera`, leaving any mode that looks through another camera."""
    with defer_signals():
        state.viewport.set_orbit_camera(orbit_camera)
        if state.viewport.mode.value in (InteractionMode.LOOK_THROUGH, InteractionMode.PLAYBACK):
            state.viewport.set_mode(InteractionMode.SELECT)


def frame_scene(state: AppState, yaw: float, pitch: float, is_orthographic: bool = False) -> OrbitCamera:
    """Return a camera at `yaw` and `pitch` degrees that contains the scan and every virtual camera."""
    loaded = state.scene.require_loaded()
    room_frame, points = loaded.room_frame, loaded.point_cloud.sparse.positions[::POINT_STRIDE]
    room_points = points @ room_frame.axes.T
    inlier_mask = (room_points >= room_frame.min_corner - 0.1) & (room_points <= room_frame.max_corner + 0.1)
    if not is_orthographic:
        lower, upper = np.percentile(room_points[:, :2], (OUTLIER_PERCENT, 100 - OUTLIER_PERCENT), axis=0)
        inlier_mask[:, :2] &= (room_points[:, :2] >= lower) & (room_points[:, :2] <= upper)
    camera_positions = [virtual_camera.camera.position for virtual_camera in state.project.cameras]
    label_positions = [position + CAMERA_HEADROOM_METERS * room_frame.up for position in camera_positions]
    points = np.vstack(
        [room_frame.center, points[inlier_mask.all(axis=1)], *camera_positions, *label_positions]
    )
    rotation = room_frame.euler_to_rotation(yaw, pitch)
    return OrbitCamera.from_points(points, rotation, state.viewport.aspect_ratio.value, is_orthographic)


def compute_overview(state: AppState) -> OrbitCamera:
    """Look from above a corner toward the wall that the cameras face, or else the best-scanned wall."""
    loaded = state.scene.require_loaded()
    directions = np.array([virtual_camera.camera.forward for virtual_camera in state.project.cameras])
    if (
        not len(directions)
        or np.linalg.norm(loaded.room_frame.axes[:2] @ directions.mean(axis=0)) < MIN_MEAN_DIRECTION_LENGTH
    ):
        directions = -loaded.point_cloud.sparse.normals[::POINT_STRIDE]
    east, north = loaded.room_frame.axes[:2] @ directions.T
    wall_scores = [(cosines.clip(0) ** 4).sum() for cosines in (north, east, -north, -east)]
    wall_index = int(np.argmax(wall_scores))
    yaw_sign = 1 if wall_scores[(wall_index + 1) % 4] > wall_scores[wall_index - 1] else -1
    return frame_scene(
        state, 90 * wall_index + yaw_sign * OVERVIEW_YAW_OFFSET_DEGREES, OVERVIEW_PITCH_DEGREES
    )


def compute_axis_view(state: AppState, direction: np.ndarray) -> OrbitCamera:
    """Return the orthographic view along the room axis nearest to the world vector `direction`."""
    room_frame = state.scene.require_loaded().room_frame
    yaw, pitch = room_frame.compute_yaw_pitch(direction)
    if abs(pitch) > 45:  # A vertical direction has no yaw, so the current yaw is kept.
        yaw = room_frame.pose_to_euler(state.viewport.orbit_camera.value.world_from_camera)[0]
    return frame_scene(state, 90 * round(yaw / 90), 90 * round(pitch / 90), is_orthographic=True)


def is_axis_view(state: AppState) -> bool:
    """Return whether the orbit camera looks along a room axis."""
    forward = state.viewport.orbit_camera.value.rotation[:, 2]
    return bool(np.abs(state.scene.require_loaded().room_frame.axes @ forward).max() > 1 - 1e-5)
