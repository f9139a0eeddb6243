"""Restoring the display settings, and the viewpoint of each scan, from the previous launch."""

from contextlib import suppress
from typing import Any

import numpy as np

from core.errors import InputError
from core.geometry.validation import check_pose
from viewer.controllers.navigation import compute_overview
from viewer.models.display import DisplaySettings
from viewer.models.observable import subscribe
from viewer.models.orbit_camera import OrbitCamera
from viewer.models.state import AppState
from viewer.platform.preferences import Preferences

DISPLAY_KEY, VIEWPOINTS_KEY = "display", "viewpoints"
MAX_VIEWPOINT_COUNT = 50


class ViewpointController:
    """A scan without a stored viewpoint stays framed while it loads, until the user navigates."""

    def __init__(self, state: AppState, preferences: Preferences) -> None:
        self._state, self._preferences = state, preferences
        self._scene_key: str | None = None
        self._overview: OrbitCamera | None = None
        state.viewport.update_display(
            **vars(preferences.load_fields(DISPLAY_KEY, state.viewport.display.value))
        )
        subscribe(self._follow_scene, state.scene.loaded)

    def save(self) -> None:
        self._preferences.save_fields(DISPLAY_KEY, self._state.viewport.display.value, DisplaySettings())
        orbit_camera = self._state.viewport.orbit_camera.value
        if self._scene_key is None:
            return
        viewpoints: dict[str, Any] = self._preferences.get_json(VIEWPOINTS_KEY, {})
        viewpoints.pop(self._scene_key, None)
        if orbit_camera is not self._overview:
            viewpoints[self._scene_key] = {
                "world_from_camera": orbit_camera.world_from_camera.tolist(),
                "distance": float(orbit_camera.distance),
                "orthographic": orbit_camera.is_orthographic,
            }
        self._preferences.set_json(VIEWPOINTS_KEY, dict(list(viewpoints.items())[-MAX_VIEWPOINT_COUNT:]))

    def _follow_scene(self) -> None:
        viewport, scene_key = self._state.viewport, str(self._state.project.current.value.scene_path or "")
        if scene_key != self._scene_key:
            self.save()
            self._scene_key, self._overview = scene_key, compute_overview(self._state)
            viewport.set_orbit_camera(self._read_viewpoint(scene_key) or self._overview)
        elif viewport.orbit_camera.value is self._overview and not viewport.is_dragging.value:
            self._overview = compute_overview(self._state)
            viewport.set_orbit_camera(self._overview)

    def _read_viewpoint(self, scene_key: str) -> OrbitCamera | None:
        viewpoints: dict[str, Any] = self._preferences.get_json(VIEWPOINTS_KEY, {})
        with suppress(InputError, KeyError, TypeError, ValueError):  # Absent, or edited by hand.
            viewpoint = viewpoints[scene_key]
            pose = np.array(viewpoint["world_from_camera"], float).reshape(4, 4)
            check_pose(pose)
            return OrbitCamera(
                pose, float(viewpoint["distance"]), is_orthographic=bool(viewpoint["orthographic"])
            )
        return None
