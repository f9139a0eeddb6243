"""Localizing an image, recovering lost frames and recognizing a region."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.geometry.camera import Camera
from core.io.images import COLOR_SUFFIX_PATTERN
from core.localization.pose_recovery import get_lost_frame_ids
from core.planning.camera_editing import fit_to_default_size
from core.structures.scene import RGBDFrame
from viewer.actions.camera import find_camera_facing
from viewer.actions.context import ActionContext
from viewer.controllers.matching import LocalizedImage, MatchingController
from viewer.dialogs.file_dialogs import request_directory, request_open_path
from viewer.dialogs.localization import confirm_recovered_frames, show_correspondences
from viewer.dialogs.message_boxes import confirm_download
from viewer.dialogs.recognition import show_recognition_result
from viewer.jobs.worker import Callback
from viewer.models.viewport import InteractionMode, Page
from viewer.widgets.formatting import format_count

if TYPE_CHECKING:
    from core.recognition.scene_matcher import RecognitionResult, RecoveredFrame

IMAGE_NAME_FILTER = "Images (*.jpg *.jpeg *.png *.webp *.bmp *.tif *.tiff *.ppm);;All files (*)"


class MatchingActions:
    def __init__(self, context: ActionContext, matching: MatchingController) -> None:
        self._preferences, self._registry, self._matching = context.preferences, context.registry, matching
        state, window = self._state, self._window = context.state, context.window
        register = context.registry.register
        register(
            "localize_image",
            partial(request_open_path, window, "Camera from image", self.localize_image, IMAGE_NAME_FILTER),
            lambda: state.scene.loaded.value,
        )
        register("recover_frames", self._recover_frames, self._has_lost_frames)
        register(
            "recognize_region",
            partial(state.viewport.toggle_mode, InteractionMode.SELECT_REGION),
            self._get_displayed_frame,
            lambda: state.viewport.mode.value is InteractionMode.SELECT_REGION,
        )
        register(
            "choose_recognition_model",
            partial(request_directory, window, "Choose a copy of ResNet-18", self._set_model_directory),
        )
        register(
            "download_recognition_model",
            partial(self._set_model_directory, None),
            lambda: context.preferences.recognition_model_directory,
        )
        state.viewport.region_selected.connect(self._recognize_region)

    def can_localize(self, path: Path) -> bool:
        return bool(
            self._state.scene.loaded.value and re.fullmatch(COLOR_SUFFIX_PATTERN, path.suffix[1:].lower())
        )

    def localize_image(self, path: Path) -> None:
        def add_camera(localized_image: LocalizedImage) -> None:
            camera = localized_image.result.camera
            self._add_camera(camera.with_intrinsics(fit_to_default_size(camera.intrinsics)), path.stem)
            show_correspondences(self._window, path.name, localized_image)

        self._confirm_download(partial(self._matching.localize_image, path, add_camera))

    def _confirm_download(self, on_accept: Callback) -> None:
        confirm_download(self._window, self._matching.required_model, on_accept)

    def _set_model_directory(self, directory: Path | None) -> None:
        self._preferences.recognition_model_directory = directory
        self._registry.refresh()

    def _has_lost_frames(self) -> object:
        loaded = self._state.scene.loaded.value
        return loaded and loaded.point_cloud.is_complete and get_lost_frame_ids(loaded.scene)

    def _recover_frames(self) -> None:
        state, scene = self._state, self._state.scene.require_loaded().scene
        lost_frame_count = len(get_lost_frame_ids(scene))

        def store_poses(frames: Sequence[RecoveredFrame]) -> None:
            project = state.project.current.value
            poses = {
                **project.recovered_poses,
                **{frame.frame_id: frame.world_from_camera for frame in frames},
            }
            if state.scene.current.value is scene:
                state.project.edit("Recover lost frames", replace(project, recovered_poses=poses))

        def show_frames(frames: Sequence[RecoveredFrame]) -> None:
            if frames:
                confirm_recovered_frames(self._window, frames, lost_frame_count, store_poses)
            else:
                count_text = format_count(lost_frame_count, "lost frame")
                state.status.show_error(
                    f"Tried {count_text}: none overlaps the rest of the scan enough to be localized."
                )

        self._confirm_download(partial(self._matching.recover_poses, show_frames))

    def _get_displayed_frame(self) -> tuple[RGBDFrame, int | None] | None:
        """Return the image on the current page, with its ID if it is a scan frame."""
        state, page = self._state, self._state.viewport.page.value
        if page is Page.FRAME and (decoded := state.scene.decoded_frame.value):
            return decoded.frame, decoded.frame_id
        camera = state.selection.active_camera
        if (
            page is Page.RESULT
            and camera
            and (view := state.results.get_view(camera, state.viewport.stage.value))
        ):
            return RGBDFrame(view.color, view.camera, view.depth, view.camera), None
        return None

    def _recognize_region(self, normalized_box: np.ndarray) -> None:
        if (displayed_frame := self._get_displayed_frame()) is None:
            return
        frame, frame_id = displayed_frame

        def show_result(result: RecognitionResult) -> None:
            on_aim = partial(self._aim_camera, result.points, frame.color_camera.position)
            show_recognition_result(self._window, result, on_aim, self._open_frame)

        self._confirm_download(
            partial(self._matching.recognize_region, frame, frame_id, normalized_box, show_result)
        )

    def _aim_camera(self, object_points: np.ndarray, observer_position: np.ndarray) -> None:
        target = np.median(object_points, axis=0)
        self._add_camera(find_camera_facing(self._state.scene.require_loaded(), target, observer_position))

    def _open_frame(self, frame_id: int) -> None:
        self._state.selection.select_frame(frame_id)
        self._state.viewport.show_page(Page.FRAME)

    def _add_camera(self, camera: Camera, name: str = "") -> None:
        (virtual_camera,) = self._state.project.create_cameras("Camera", [camera])
        self._state.add_cameras("Add camera", [replace(virtual_camera, name=name or virtual_camera.name)])
        self._state.viewport.show_page(Page.SCENE)
