"""Adding cameras."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from core.geometry.camera import Camera
from core.geometry.transforms import compose_pose, look_at
from core.io.cameras.loader import CameraFile, read_camera_file
from core.io.cameras.nerfstudio_path import PathWorld, UnknownPathWorldError
from core.planning.camera_editing import get_default_view_intrinsics
from core.planning.view_planning import compute_median_camera_height
from core.planning.visibility import find_best_view, has_clear_view
from viewer.actions.context import ActionContext
from viewer.controllers.navigation import get_navigation_camera
from viewer.dialogs.file_dialogs import request_directory, request_open_path
from viewer.dialogs.message_boxes import request_choice
from viewer.jobs.worker import Callback
from viewer.models.orbit_camera import OrbitCamera
from viewer.models.scene import LoadedScene
from viewer.models.viewport import InteractionMode, Page
from viewer.widgets.formatting import format_count

MIN_TARGET_HEIGHT_METERS = 0.7  # For a camera that is placed automatically.
PICK_TOLERANCE_RADIANS = 0.01
# The viewpoint moves by this, in the axes of a camera that is added at it, so that the gizmo is visible.
VIEWPOINT_OFFSET_METERS = np.array([0.2, -0.12, -1.1])


def find_camera_facing(loaded: LoadedScene, target: np.ndarray, observer_position: np.ndarray) -> Camera:
    """Return a camera with a clear view of `target`, on the side of `observer_position`."""
    scene, room_frame = loaded.scene, loaded.room_frame
    yaw, _ = room_frame.compute_yaw_pitch(target - observer_position)
    height, intrinsics = compute_median_camera_height(scene, room_frame), get_default_view_intrinsics(scene)
    return find_best_view(target, yaw, height, intrinsics, loaded.point_cloud.sparse, room_frame)


class CameraActions:
    def __init__(self, context: ActionContext) -> None:
        self._window, self._jobs = context.window, context.jobs
        state = self._state = context.state

        def has_scene() -> object:
            return state.scene.loaded.value

        register = context.registry.register
        register("add_camera", self._add_from_viewpoint, has_scene)
        register(
            "aim_camera",
            partial(state.viewport.toggle_mode, InteractionMode.AIM_CAMERA),
            has_scene,
            lambda: state.viewport.mode.value is InteractionMode.AIM_CAMERA,
        )
        register(
            "import_cameras",
            partial(request_open_path, self._window, "Import cameras", self._import_cameras),
            has_scene,
        )
        register(
            "import_poses",
            partial(request_directory, self._window, "Import poses", self._import_cameras),
            has_scene,
        )
        state.viewport.point_picked.connect(
            lambda mode, point: self._add_facing(point) if mode is InteractionMode.AIM_CAMERA else None
        )

    def _add_facing(self, target: np.ndarray) -> None:
        loaded, position = self._state.scene.require_loaded(), get_navigation_camera(self._state).position
        if loaded.room_frame.contains(position):
            pose = look_at(position, target, loaded.room_frame.up)
            self._add_camera(Camera(get_default_view_intrinsics(loaded.scene), pose))
        else:
            self._add_camera(find_camera_facing(loaded, target, position))

    def _add_from_viewpoint(self) -> None:
        loaded, viewpoint = self._state.scene.require_loaded(), get_navigation_camera(self._state)
        room_frame, point_cloud = loaded.room_frame, loaded.point_cloud
        camera = Camera(get_default_view_intrinsics(loaded.scene), viewpoint.world_from_camera)
        if room_frame.contains(camera.position) or has_clear_view(camera, point_cloud.sparse):
            self._add_camera(camera)
            return
        hit_point = point_cloud.coarse.pick_point(
            camera.position, camera.forward, PICK_TOLERANCE_RADIANS, True
        )
        target = room_frame.clamp_position(viewpoint.pivot) if hit_point is None else hit_point
        self._add_facing(
            target + max(0, MIN_TARGET_HEIGHT_METERS - room_frame.get_height(target)) * room_frame.up
        )
        self._state.status.show_message("The viewpoint is outside the room, so the camera was placed inside.")

    def _add_camera(self, camera: Camera) -> None:
        state, viewport = self._state, self._state.viewport
        state.add_cameras("Add camera", state.project.create_cameras("Camera", [camera]))
        viewport.show_page(Page.SCENE)
        if np.allclose(camera.position, viewport.orbit_camera.value.position, atol=0.05):
            pose = camera.world_from_camera @ compose_pose(np.eye(3), VIEWPOINT_OFFSET_METERS)
            viewport.set_orbit_camera(OrbitCamera(pose, -VIEWPOINT_OFFSET_METERS[2]))

    def _import_cameras(self, path: Path, path_world: PathWorld | None = None) -> None:
        def handle_error(error: Exception) -> None:
            if isinstance(error, UnknownPathWorldError):
                self._request_path_world(partial(self._import_cameras, path), path.parent)
            else:
                self._state.status.report_exception(error)

        read_file = partial(read_camera_file, path, self._state.scene.require_loaded().scene, path_world)
        self._jobs.read_worker.submit_call(read_file, self._add_imported_cameras, on_error=handle_error)

    def _request_path_world(self, on_accept: Callable[[PathWorld], object], start_path: Path) -> None:
        title = "Choose dataparser_transforms.json"
        choices: dict[str, Callback] = {
            "Choose file…": partial(
                request_open_path, self._window, title, on_accept, "JSON (*.json)", start_path
            ),
            "Use the scan's world": partial(on_accept, "scan"),
        }
        text = (
            "nerfstudio writes paths in a model's normalized world, given by its dataparser_transforms.json."
        )
        request_choice(self._window, "Which world frame does this path use?", text, choices)

    def _add_imported_cameras(self, camera_file: CameraFile) -> None:
        state = self._state
        cameras = state.project.create_cameras("Camera", camera_file.cameras)
        cameras = [
            replace(camera, name=name or camera.name)
            for camera, name in zip(cameras, camera_file.names, strict=True)
        ]
        state.add_cameras("Import cameras", cameras)
        state.status.show_message(
            " ".join([f"Added {format_count(len(cameras), 'camera')}.", *camera_file.warnings])
        )
