"""The open scan's engine."""

from core.project.completion import ProjectRunner
from viewer.jobs.job_manager import JobManager
from viewer.models.scene import SceneModel
from viewer.platform.process_tuning import trim_heap


class RunnerProvider:
    def __init__(self, scene: SceneModel, jobs: JobManager) -> None:
        self._scene_model, self._jobs = scene, jobs
        self._runner: ProjectRunner | None = None
        self._runner_scene = scene.current.value
        scene.current.changed.connect(self._release_memory)

    def get_runner(self) -> ProjectRunner:
        """Call on the GUI thread, with a scan open. Use the runner on the engine worker only."""
        scene = self._scene_model.require_loaded().scene
        if self._runner is None or scene is not self._runner_scene:
            self._runner, self._runner_scene = ProjectRunner(scene), scene
        return self._runner

    def _release_memory(self) -> None:
        self.get_runner()  # Drops the previous scan's caches.
        self._jobs.engine_worker.submit_call(trim_heap)
