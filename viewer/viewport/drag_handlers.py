"""The effects of dragging in the 3D view. One handler lives for one drag, and is its undo merge key."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from core.geometry.camera import Camera
from core.planning.camera_editing import orient_camera, translate_camera
from viewer.controllers.navigation import (
    get_look_through_camera,
    get_navigation_camera,
    is_axis_view,
    set_navigation_camera,
)
from viewer.models.state import AppState
from viewer.viewport.clipping_box import BoxFace, ClippingBox
from viewer.viewport.gizmo import ROTATION_HANDLES, Gizmo, GizmoHandle
from viewer.viewport.projection import ViewProjection
from viewer.widgets.sliders import move_interval_bound

SNAP_METERS = 0.1
SNAP_DEGREES = 15.0
ORBIT_DEGREES_PER_PIXEL = 0.35
LOOK_SENSITIVITY = 1.5


class DragHandler(Protocol):
    def apply_drag(self, pixel_offset: np.ndarray, snap: bool) -> str:
        """Apply the cursor's offset from the start of the drag, and return a description for the overlay."""


class OrbitDragHandler:
    """Orbits the pivot, or rotates in place with `is_in_place` or while looking through a camera."""

    def __init__(self, state: AppState, projection: ViewProjection, is_in_place: bool = False) -> None:
        self._state, self._start_camera = state, get_navigation_camera(state)
        if is_axis_view(state):  # Leaving a top or side view restores the perspective.
            self._start_camera = replace(self._start_camera, is_orthographic=False)
        self._is_in_place = (is_in_place and not projection.is_orthographic) or bool(
            get_look_through_camera(state)
        )
        look_degrees_per_pixel = LOOK_SENSITIVITY * np.degrees(1 / projection.camera.intrinsics.fy)
        self._degrees_per_pixel = look_degrees_per_pixel if self._is_in_place else ORBIT_DEGREES_PER_PIXEL

    def apply_drag(self, pixel_offset: np.ndarray, snap: bool) -> str:
        yaw, pitch = pixel_offset * (1, -1) * self._degrees_per_pixel
        rotate = self._start_camera.rotate_in_place if self._is_in_place else self._start_camera.orbit_pivot
        set_navigation_camera(
            self._state, rotate(self._state.scene.require_loaded().room_frame, yaw, pitch), self
        )
        return ""


class PanDragHandler:
    """Keeps `anchor_point` under the cursor."""

    def __init__(self, state: AppState, projection: ViewProjection, anchor_point: np.ndarray) -> None:
        self._state, self._start_camera = state, get_navigation_camera(state)
        self._meters_per_pixel = projection.compute_meters_per_pixel(anchor_point)

    def apply_drag(self, pixel_offset: np.ndarray, snap: bool) -> str:
        translation = self._start_camera.rotation[:, :2] @ -pixel_offset * self._meters_per_pixel
        set_navigation_camera(self._state, self._start_camera.translate(translation), self)
        return ""


class ClippingDragHandler:
    """Moves one face of the clipping box along its normal."""

    def __init__(self, state: AppState, projection: ViewProjection, box: ClippingBox, face: BoxFace) -> None:
        self._state, self._box, self._face = state, box, face
        center = box.compute_face_center(face)
        step_meters = projection.compute_meters_per_pixel(center)
        pixel_step = projection.project_points(center + step_meters * box.room_frame.axes[face.axis_index])
        pixel_step -= projection.project_points(center)
        self._fraction_per_pixel = (
            pixel_step / (pixel_step @ pixel_step) * step_meters / box.room_size[face.axis_index]
        )

    def apply_drag(self, pixel_offset: np.ndarray, snap: bool) -> str:
        axis_index, is_lower, intervals = (
            self._face.axis_index,
            self._face.is_lower,
            list(self._box.intervals),
        )
        fraction = intervals[axis_index][not is_lower] + float(pixel_offset @ self._fraction_per_pixel)
        intervals[axis_index] = move_interval_bound(intervals[axis_index], is_lower, fraction)
        self._state.viewport.update_display(clipping_intervals=tuple(intervals))
        size = np.ptp(intervals, axis=1) * self._box.room_size
        return "Clipping box: {:.2f} x {:.2f} x {:.2f} m".format(*size)


class GizmoDragHandler:
    """Translates the selected cameras together, or rotates each in place."""

    def __init__(self, state: AppState, gizmo: Gizmo, handle: GizmoHandle, start_pixel: np.ndarray) -> None:
        self._project, self._gizmo, self._handle, self._start_pixel = (
            state.project,
            gizmo,
            handle,
            start_pixel,
        )
        self._start_cameras = [
            camera for camera in state.selection.cameras if not state.results.is_locked(camera)
        ]

    def apply_drag(self, pixel_offset: np.ndarray, snap: bool) -> str:
        is_rotation = self._handle in ROTATION_HANDLES
        cameras, description = (self._rotate_cameras if is_rotation else self._translate_cameras)(
            pixel_offset, snap
        )
        edited_cameras = [
            virtual_camera.with_camera(camera)
            for virtual_camera, camera in zip(self._start_cameras, cameras, strict=True)
            if self._project.get_camera(virtual_camera.id)  # A shortcut can delete it during the drag.
        ]
        self._project.edit_cameras("Rotate camera" if is_rotation else "Move camera", edited_cameras, self)
        return description

    def _translate_cameras(self, pixel_offset: np.ndarray, snap: bool) -> tuple[list[Camera], str]:
        room_frame, position = self._gizmo.room_frame, self._gizmo.camera.position
        translation = self._gizmo.compute_translation(self._handle, pixel_offset)
        if snap:  # To a lattice with its origin on the floor, along the axes that the drag changes.
            room_position = room_frame.axes @ position - (0, 0, room_frame.min_corner[2])
            room_translation = room_frame.axes @ translation
            snapped_position = np.round((room_position + room_translation) / SNAP_METERS) * SNAP_METERS
            translation = (
                np.where(np.abs(room_translation) > 1e-9, snapped_position - room_position, 0)
                @ room_frame.axes
            )
        cameras = [
            translate_camera(virtual_camera.camera, translation) for virtual_camera in self._start_cameras
        ]
        height = room_frame.get_height(position + translation)
        return cameras, f"Moved {np.linalg.norm(translation):.2f} m · {height:.2f} m above the floor"

    def _rotate_cameras(self, pixel_offset: np.ndarray, snap: bool) -> tuple[list[Camera], str]:
        gizmo, room_frame, angle_index = (
            self._gizmo,
            self._gizmo.room_frame,
            ROTATION_HANDLES.index(self._handle),
        )
        start_angle = room_frame.pose_to_euler(gizmo.camera.world_from_camera)[angle_index]
        angle = start_angle + gizmo.compute_rotation_degrees(
            self._handle, self._start_pixel, self._start_pixel + pixel_offset
        )
        if snap:
            angle = round(angle / SNAP_DEGREES) * SNAP_DEGREES
        euler_offset = np.eye(3)[angle_index] * (angle - start_angle)
        cameras = [
            orient_camera(
                camera, room_frame, *(room_frame.pose_to_euler(camera.world_from_camera) + euler_offset)
            )
            for camera in (virtual_camera.camera for virtual_camera in self._start_cameras)
        ]
        normalized_angle = (
            np.clip(angle, -90, 90) if self._handle is GizmoHandle.PITCH else (angle + 180) % 360 - 180
        )
        return cameras, f"{self._handle.value} {normalized_angle:.0f}°"
