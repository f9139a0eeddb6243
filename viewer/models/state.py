"""The set of models behind one window."""

from collections.abc import Sequence
from pathlib import Path

from core.project.model import Project, VirtualCamera
from core.project.results import CameraResults
from core.reconstruction.point_cloud_lod import PointCloudLOD
from core.structures.scene import Scene
from viewer.models.observable import defer_signals
from viewer.models.project import ProjectModel
from viewer.models.results import ResultModel
from viewer.models.scene import SceneModel
from viewer.models.selection import SelectionModel
from viewer.models.status import StatusModel
from viewer.models.viewport import ViewportModel


class AppState:
    """Holds the models, and the few operations that span several of them."""

    def __init__(self, log_path: Path) -> None:
        self.project = ProjectModel()
        self.selection = SelectionModel(self.project)
        self.scene = SceneModel(self.project)
        self.results = ResultModel(self.project)
        self.viewport = ViewportModel(self.project, self.selection)
        self.status = StatusModel(log_path)

    @property
    def is_modified(self) -> bool:
        return self.project.is_modified or self.results.is_modified

    def add_cameras(self, undo_text: str, cameras: Sequence[VirtualCamera]) -> None:
        """Add `cameras` to the project and select them."""
        with defer_signals():
            self.project.edit_cameras(undo_text, cameras)
            self.selection.select_cameras(camera.id for camera in cameras)

    def reset(
        self,
        scene: Scene,
        point_cloud: PointCloudLOD,
        project: Project,
        results: CameraResults,
        file_path: Path | None,
        is_saved: bool,
    ) -> None:
        """Atomically replace the state with another scan and project."""
        with defer_signals():
            self.project.reset(project, file_path, is_saved)
            self.scene.reset(scene, point_cloud)
            self.results.reset(results)
            self.selection.reset()
            self.viewport.reset()
