"""Constructing one window's controllers."""

from viewer.controllers.auto_completion import AutoCompletionController
from viewer.controllers.autosave import AutosaveController
from viewer.controllers.camera_validation import CameraValidationController
from viewer.controllers.completion import CompletionController
from viewer.controllers.matching import MatchingController
from viewer.controllers.playback import PlaybackController
from viewer.controllers.preview import PreviewController
from viewer.controllers.project_saving import ProjectFileTracker, ProjectSavingController
from viewer.controllers.recovered_poses import RecoveredPoseController
from viewer.controllers.references import ReferenceController
from viewer.controllers.result_analysis import ResultAnalysisController
from viewer.controllers.runner_provider import RunnerProvider
from viewer.controllers.scene_assets import SceneAssetController
from viewer.controllers.scene_loading import LoadRequest, SceneLoadingController
from viewer.controllers.viewpoint import ViewpointController
from viewer.jobs.job_manager import JobManager
from viewer.models.state import AppState
from viewer.platform.preferences import Preferences


class Controllers:
    def __init__(self, state: AppState, jobs: JobManager, preferences: Preferences) -> None:
        self._file_tracker = ProjectFileTracker()
        self.runners = RunnerProvider(state.scene, jobs)
        self.loading = SceneLoadingController(state, jobs)
        self.saving = ProjectSavingController(state, jobs, self._file_tracker)
        self.autosave = AutosaveController(
            state, jobs, self._file_tracker, preferences.directory / "recovery"
        )
        self.viewpoint = ViewpointController(state, preferences)
        self.scene_assets = SceneAssetController(state, jobs)
        self.recovered_poses = RecoveredPoseController(state, jobs)
        self.camera_validation = CameraValidationController(state, jobs)
        self.result_analysis = ResultAnalysisController(state, jobs)
        self.matching = MatchingController(state, jobs, preferences)
        # The engine worker runs its newest job first, so these are in order of increasing priority.
        self.references = ReferenceController(state, jobs, self.runners)
        self.completion = CompletionController(state, jobs, self.runners)
        self.auto_completion = AutoCompletionController(state, self.completion)
        self.previews = PreviewController(state, jobs, self.runners)
        self.playback = PlaybackController(state, jobs, self.runners)
        self.loading.opened.connect(self._handle_opened)

    def _handle_opened(self, request: LoadRequest) -> None:
        self._file_tracker.record_state(request.content.file_state)
        self.recovered_poses.mark_applied()
