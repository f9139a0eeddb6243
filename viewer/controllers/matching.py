"""Localization and recognition jobs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.errors import InputError
from core.localization.pose_recovery import load_lost_frames
from core.localization.query_image import read_query_image
from core.models.pretrained_weights import RESNET18, PretrainedModel
from core.progress import ProgressEvent
from core.structures.scene import RGBDFrame, Scene
from viewer.jobs.job_manager import JobManager
from viewer.models.observable import subscribe
from viewer.models.state import AppState
from viewer.platform.preferences import Preferences

if TYPE_CHECKING:
    from core.localization.pose_verification import LocalizationResult
    from core.recognition.scene_matcher import MatchingJob, RecognitionResult, RecoveredFrame, SceneMatcher

MATCH_FRAME_WIDTH = 640
RECOVERY_HINT = "choose a local copy with Run > Choose recognition model"


@dataclass(frozen=True)
class LocalizedImage:
    color: np.ndarray
    result: LocalizationResult
    best_frame: RGBDFrame  # That of `result.frame_ids[0]`.


@dataclass(frozen=True)
class _MatcherLoader:
    """Defers importing torch to the first job that needs the matcher."""

    scene: Scene
    model_directory: Path | None
    device: str

    @cached_property
    def matcher(self) -> SceneMatcher:
        from core.recognition.scene_matcher import SceneMatcher

        return SceneMatcher(self.scene, self.model_directory, self.device, RECOVERY_HINT)


class MatchingController:
    def __init__(self, state: AppState, jobs: JobManager, preferences: Preferences) -> None:
        self._state, self._jobs, self._preferences = state, jobs, preferences
        self._loader: _MatcherLoader | None = None
        subscribe(self._release_matcher, state.scene.current)

    @property
    def required_model(self) -> PretrainedModel | None:
        return None if self._preferences.recognition_model_directory else RESNET18

    def localize_image(self, path: Path, on_result: Callable[[LocalizedImage], object]) -> None:
        excluded_ids = self._state.project.current.value.settings.excluded

        def localize(loader: _MatcherLoader) -> MatchingJob[LocalizedImage]:
            image = read_query_image(path, loader.scene)
            result = yield from loader.matcher.localize_image(image, excluded_ids)
            frame_id = result.frame_ids[0]
            if (frame := loader.scene.read_frame(frame_id, MATCH_FRAME_WIDTH)) is None:
                raise InputError(
                    f"Frame {frame_id} can no longer be read: {loader.scene.skipped_frames[frame_id]}"
                )
            return LocalizedImage(image.color, result, frame)

        self._start_job(localize, on_result)

    def recover_poses(self, on_result: Callable[[list[RecoveredFrame]], object]) -> None:
        project = self._state.project.current.value

        def recover(loader: _MatcherLoader) -> MatchingJob[list[RecoveredFrame]]:
            frames = load_lost_frames(loader.scene, project.calibration_overrides)
            return loader.matcher.recover_poses(frames, project.settings.excluded)

        self._start_job(recover, on_result)

    def recognize_region(
        self,
        frame: RGBDFrame,
        frame_id: int | None,
        normalized_box: np.ndarray,
        on_result: Callable[[RecognitionResult], object],
    ) -> None:
        self._start_job(
            lambda loader: loader.matcher.recognize_region(frame, normalized_box, frame_id), on_result
        )

    def _start_job[T](
        self, create_job: Callable[[_MatcherLoader], MatchingJob[T]], on_result: Callable[[T], object]
    ) -> None:
        loader = _MatcherLoader(
            self._state.scene.require_loaded().scene,
            self._preferences.recognition_model_directory,
            self._state.project.current.value.settings.device,
        )
        if self._loader is None or loader != self._loader:
            self._loader = loader
        events = _append_result_event(create_job, self._loader)
        self._jobs.start_job(self._jobs.engine_worker, "Starting", events, on_value=on_result)

    def _release_matcher(self) -> None:
        self._loader = None


def _append_result_event[T](
    create_job: Callable[[_MatcherLoader], MatchingJob[T]], loader: _MatcherLoader
) -> Iterator[ProgressEvent[T]]:
    result = yield from create_job(loader)
    yield ProgressEvent(1.0, result)
