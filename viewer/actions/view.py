"""Actions that change the viewpoint, the page, the display settings and the theme."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from viewer.actions.context import ActionContext
from viewer.controllers.navigation import (
    compute_axis_view,
    compute_overview,
    frame_scene,
    is_axis_view,
    restore_orbit_camera,
)
from viewer.models.display import UNCLIPPED_INTERVALS
from viewer.models.observable import defer_signals, subscribe
from viewer.models.orbit_camera import OrbitCamera
from viewer.models.viewport import IMAGE_MODES, InteractionMode, Page
from viewer.platform.theme import THEME_NAMES, apply_theme

FRAMED_CAMERA_DISTANCE_METERS = 3.0
MIN_UP_COSINE = 0.9  # A larger change of the up vector resets the viewpoint.
# Action ID -> field of `DisplaySettings`.
DISPLAY_TOGGLES = {
    "toggle_culling": "cull_back_faces",
    "toggle_snapping": "snap",
    "toggle_completed_points": "show_completed_points",
    "toggle_references_only": "show_only_references",
    "toggle_grid": "show_grid",
}


class ViewActions:
    def __init__(self, context: ActionContext) -> None:
        self._registry, self._preferences = context.registry, context.preferences
        state = self._state = context.state
        viewport = self._viewport = state.viewport
        self._up: np.ndarray | None = None
        self._scene_path: Path | None = None
        self._is_orthographic = False

        def has_scene() -> bool:
            return state.scene.loaded.value is not None

        def has_active_camera() -> bool:
            return has_scene() and state.selection.active_camera is not None

        def is_in_mode(mode: InteractionMode) -> bool:
            return viewport.mode.value is mode

        register = context.registry.register
        register("frame_all", lambda: self._show_viewpoint(compute_overview(state)), has_scene)
        register("frame_camera", self._frame_active_camera, has_active_camera)
        register("show_top_view", self._show_top_view, has_scene)
        register("show_side_view", self._show_side_view, has_scene)
        register("toggle_orthographic", self._toggle_orthographic, has_scene, lambda: self._is_orthographic)
        register(
            "toggle_clipping_box",
            self._toggle_clipping_box,
            has_scene,
            lambda: viewport.display.value.clipping_intervals,
        )
        register("cancel", self._cancel_interaction)
        for action_id, mode, is_enabled in (
            ("look_through", InteractionMode.LOOK_THROUGH, has_active_camera),
            ("measure_distance", InteractionMode.MEASURE, has_scene),
        ):
            register(action_id, partial(viewport.toggle_mode, mode), is_enabled, partial(is_in_mode, mode))
        for action_id, field_name in DISPLAY_TOGGLES.items():
            register(
                action_id,
                partial(self._toggle_display_field, field_name),
                None,
                partial(self._get_display_field, field_name),
            )
        for page in Page:
            register(f"show_{page.name.lower()}_page", partial(viewport.show_page, page))
        for theme_name in THEME_NAMES:
            register(
                f"use_{theme_name}_theme",
                partial(self.apply_theme, theme_name),
                None,
                partial(self._is_current_theme, theme_name),
            )
        subscribe(self._level_orbit_camera, state.scene.loaded)
        subscribe(self._track_projection_type, viewport.orbit_camera)

    def apply_theme(self, theme_name: str) -> None:
        self._preferences.theme = theme_name
        apply_theme(theme_name)
        self._registry.reload_icons()

    def _is_current_theme(self, theme_name: str) -> bool:
        return self._preferences.theme == theme_name

    def _get_display_field(self, field_name: str) -> bool:
        return getattr(self._viewport.display.value, field_name)

    def _toggle_display_field(self, field_name: str) -> None:
        self._viewport.update_display(**{field_name: not self._get_display_field(field_name)})

    def _toggle_clipping_box(self) -> None:
        is_clipping = self._viewport.display.value.clipping_intervals is not None
        self._viewport.update_display(clipping_intervals=None if is_clipping else UNCLIPPED_INTERVALS)

    def _toggle_orthographic(self) -> None:
        self._show_viewpoint(
            replace(self._viewport.orbit_camera.value, is_orthographic=not self._is_orthographic)
        )

    def _track_projection_type(self) -> None:
        """Actions are not refreshed for navigation, which can also change the projection."""
        self._is_orthographic = self._viewport.orbit_camera.value.is_orthographic
        self._registry.get_action("toggle_orthographic").setChecked(self._is_orthographic)

    def _show_viewpoint(self, orbit_camera: OrbitCamera) -> None:
        with defer_signals():
            restore_orbit_camera(self._state, orbit_camera)
            self._viewport.show_page(Page.SCENE)

    def _get_yaw_pitch(self) -> tuple[float, float]:
        pose = self._viewport.orbit_camera.value.world_from_camera
        return self._state.scene.require_loaded().room_frame.pose_to_euler(pose)[:2]

    def _show_top_view(self) -> None:
        self._show_viewpoint(
            compute_axis_view(self._state, -self._state.scene.require_loaded().room_frame.up)
        )

    def _show_side_view(self) -> None:
        """From a side view, advance to the next side."""
        yaw, pitch = self._get_yaw_pitch()
        side_index = round(yaw / 90) + (is_axis_view(self._state) and abs(pitch) < 45)
        self._show_viewpoint(frame_scene(self._state, 90 * side_index, 0, is_orthographic=True))

    def _frame_active_camera(self) -> None:
        if active_camera := self._state.selection.active_camera:
            rotation = self._viewport.orbit_camera.value.rotation
            position = active_camera.camera.position
            self._show_viewpoint(
                OrbitCamera.from_pivot(
                    position, rotation, FRAMED_CAMERA_DISTANCE_METERS, self._is_orthographic
                )
            )

    def _level_orbit_camera(self) -> None:
        """Remove the roll that a new up vector causes: slight during loading, large when the user sets it."""
        room_frame, camera = self._state.scene.require_loaded().room_frame, self._viewport.orbit_camera.value
        previous_up, self._up = self._up, room_frame.up
        previous_scene_path, self._scene_path = self._scene_path, self._state.project.current.value.scene_path
        if previous_up is None or previous_scene_path != self._scene_path:
            return  # `ViewpointController` sets the first viewpoint of a scan.
        if previous_up @ room_frame.up < MIN_UP_COSINE:
            self._viewport.set_orbit_camera(compute_overview(self._state))
        elif abs(camera.rotation[:, 0] @ room_frame.up) > 1e-6:
            rotation = room_frame.euler_to_rotation(*self._get_yaw_pitch())
            self._viewport.set_orbit_camera(
                OrbitCamera.from_pivot(camera.pivot, rotation, camera.distance, camera.is_orthographic)
            )

    def _cancel_interaction(self) -> None:
        """Undo the innermost of: an image tool, an image page, a 3D mode, the selection."""
        viewport, mode = self._viewport, self._viewport.mode.value
        if mode not in IMAGE_MODES and viewport.page.value is not Page.SCENE:
            viewport.show_page(Page.SCENE)
        elif mode is not InteractionMode.SELECT:
            viewport.set_mode(InteractionMode.SELECT)
        else:
            self._state.selection.select_cameras(())
            self._state.selection.select_frame(None)
