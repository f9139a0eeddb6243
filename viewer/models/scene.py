"""The open scan, and the data that is loaded from it for display."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from PySide6.QtGui import QImage

from core.geometry.transforms import normalize_vector
from core.reconstruction.point_cloud_lod import PointCloudLOD
from core.reconstruction.room_frame import RoomFrame
from core.structures.point_cloud import TriangleMesh
from core.structures.scene import RGBDFrame, Scene
from viewer.models.observable import Model, Observable, defer_signals
from viewer.models.project import ProjectModel

MAX_THUMBNAIL_COUNT = 400


@dataclass(frozen=True, eq=False)
class LoadedScene:
    """A scan with the geometry derived from it. Replaced as the point cloud fills in."""

    scene: Scene
    point_cloud: PointCloudLOD
    room_frame: RoomFrame


@dataclass(frozen=True, eq=False)
class DecodedFrame:
    frame_id: int
    frame: RGBDFrame


class SceneModel(Model):
    def __init__(self, project: ProjectModel) -> None:
        super().__init__()
        self._project = project
        self._up_override = project.current.value.up
        self.loaded = Observable[LoadedScene | None](None)
        self.current = Observable[Scene | None](None)  # `loaded.scene`: changes only with the scan
        self.warnings = Observable[tuple[str, ...]](())
        self.mesh = Observable[TriangleMesh | None](None)
        self.decoded_frame = Observable[DecodedFrame | None](None)  # Lags `SelectionModel.frame_id`.
        self.thumbnails = Observable[Mapping[int, QImage]]({})  # By frame ID; null if unreadable.
        # Fused from the references alone; None unless the display is restricted to them.
        self.reference_point_cloud = Observable[PointCloudLOD | None](None)
        project.current.changed.connect(self._apply_up_override)

    @property
    def room_frame(self) -> RoomFrame | None:
        return self.loaded.value.room_frame if self.loaded.value else None

    @property
    def displayed_point_cloud(self) -> PointCloudLOD | None:
        """The cloud to draw and pick. Changes with `loaded` and `reference_point_cloud`."""
        loaded = self.loaded.value
        return self.reference_point_cloud.value or (loaded.point_cloud if loaded else None)

    def require_loaded(self) -> LoadedScene:
        """For callers that are enabled only while a scan is open."""
        assert self.loaded.value, "no scan is open"
        return self.loaded.value

    def set_scene(self, scene: Scene, point_cloud: PointCloudLOD) -> None:
        loaded = self.loaded.value
        if loaded and loaded.scene is scene and loaded.point_cloud is point_cloud:
            return
        self._up_override = self._project.current.value.up
        with defer_signals():
            self._assign(self.loaded, LoadedScene(scene, point_cloud, self._estimate_room_frame(point_cloud)))
            self._assign(self.current, scene)

    def set_warnings(self, warnings: tuple[str, ...]) -> None:
        self._assign(self.warnings, warnings)

    def set_mesh(self, mesh: TriangleMesh | None) -> None:
        self._assign(self.mesh, mesh)

    def set_decoded_frame(self, decoded_frame: DecodedFrame | None) -> None:
        self._assign(self.decoded_frame, decoded_frame)

    def set_reference_point_cloud(self, point_cloud: PointCloudLOD | None) -> None:
        self._assign(self.reference_point_cloud, point_cloud)

    def add_thumbnails(self, thumbnails: Mapping[int, QImage]) -> None:
        """Evicts the oldest beyond `MAX_THUMBNAIL_COUNT`."""
        entries = [*self.thumbnails.value.items(), *thumbnails.items()]
        self._assign(self.thumbnails, dict(entries[-MAX_THUMBNAIL_COUNT:]))

    def reset(self, scene: Scene, point_cloud: PointCloudLOD) -> None:
        with defer_signals():
            self.set_scene(scene, point_cloud)
            self.set_warnings(())
            self.set_mesh(None)
            self.set_decoded_frame(None)
            self.set_reference_point_cloud(None)
            self._assign(self.thumbnails, {})

    def _estimate_room_frame(self, point_cloud: PointCloudLOD) -> RoomFrame:
        return RoomFrame.from_point_cloud(
            point_cloud.sparse, normalize_vector(self._up_override or point_cloud.up)
        )

    def _apply_up_override(self) -> None:
        loaded, up = self.loaded.value, self._project.current.value.up
        if loaded and up != self._up_override:
            self._up_override = up
            self._assign(
                self.loaded, replace(loaded, room_frame=self._estimate_room_frame(loaded.point_cloud))
            )
