"""Creating, editing and playing camera paths."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from core.planning.camera_editing import get_default_view_intrinsics
from core.planning.camera_spline import create_orbit_keyframes, suggest_orbit_radius
from core.planning.view_planning import compute_median_camera_height
from core.project.model import CameraPath, VirtualCamera, generate_unique_names
from viewer.actions.context import ActionContext
from viewer.controllers.playback import PlaybackController
from viewer.dialogs.camera_placement import request_orbit_settings
from viewer.models.viewport import InteractionMode


class CameraPathActions:
    def __init__(self, context: ActionContext, playback: PlaybackController) -> None:
        self._window = context.window
        state = self._state = context.state
        selection, viewport = state.selection, state.viewport
        register = context.registry.register
        register("add_path", self._add_path_through_selection, lambda: len(state.project.cameras) > 1)
        register(
            "add_orbit_path",
            partial(viewport.toggle_mode, InteractionMode.PICK_ORBIT_CENTER),
            lambda: state.scene.loaded.value,
            lambda: viewport.mode.value is InteractionMode.PICK_ORBIT_CENTER,
        )
        register("add_keyframes", self._add_keyframes, lambda: selection.path and selection.camera_ids.value)
        register("delete_path", self._delete_path, lambda: selection.path)
        register(
            "play_path", playback.toggle_playing, lambda: selection.path, lambda: viewport.is_playing.value
        )
        viewport.point_picked.connect(
            lambda mode, point: (
                self._request_orbit(point) if mode is InteractionMode.PICK_ORBIT_CENTER else None
            )
        )

    def _add_path_through_selection(self) -> None:
        selected_cameras = self._state.selection.cameras
        self._add_path(
            selected_cameras if len(selected_cameras) > 1 else self._state.project.cameras, closed=False
        )

    def _add_path(self, keyframes: Sequence[VirtualCamera], closed: bool) -> None:
        project = self._state.project.current.value
        name = next(generate_unique_names("Path", {path.name for path in project.paths}))
        path = CameraPath(name, tuple(keyframe.id for keyframe in keyframes), closed=closed)
        self._state.project.edit(
            "Add path", replace(project.with_cameras(keyframes), paths=(*project.paths, path))
        )
        self._state.selection.select_path(len(project.paths))

    def _add_keyframes(self) -> None:
        if path := self._state.selection.path:
            keyframe_ids = path.keyframe_ids + self._state.selection.camera_ids.value
            self._state.project.edit_path("Add keyframes", path, keyframe_ids=keyframe_ids)

    def _delete_path(self) -> None:
        if path := self._state.selection.path:
            self._state.project.edit_path("Delete path", path, keyframe_ids=())

    def _request_orbit(self, center: np.ndarray) -> None:
        loaded = self._state.scene.require_loaded()
        scene, room_frame = loaded.scene, loaded.room_frame

        def add_orbit(radius: float, height: float) -> None:
            cameras = create_orbit_keyframes(
                get_default_view_intrinsics(scene), room_frame, center, radius, height
            )
            self._add_path(self._state.project.create_cameras("Orbit", cameras), closed=True)

        default_height = compute_median_camera_height(scene, room_frame)
        request_orbit_settings(
            self._window, suggest_orbit_radius(room_frame, center), default_height, add_orbit
        )
