"""The selected cameras, scan frame and camera path."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from core.planning.camera_spline import CameraSpline
from core.project.model import CameraPath, Project, VirtualCamera
from viewer.models.observable import Model, Observable, defer_signals
from viewer.models.project import ProjectModel


class SelectionModel(Model):
    def __init__(self, project: ProjectModel) -> None:
        super().__init__()
        self._project = project
        self._camera_ids_by_project = WeakKeyDictionary[Project, tuple[int, ...]]()  # For undo and redo.
        self.camera_ids = Observable[tuple[int, ...]](())  # In selection order; the last is active.
        self.frame_id = Observable[int | None](None)
        self.visible_frame_ids = Observable[tuple[int, ...]](())  # Empty if the frame strip is hidden.
        self.path_index = Observable(0)
        project.current.changed.connect(self._deselect_deleted_cameras)
        project.restored.connect(self._restore_selection)

    @property
    def cameras(self) -> list[VirtualCamera]:
        return list(filter(None, map(self._project.get_camera, self.camera_ids.value)))

    @property
    def active_camera(self) -> VirtualCamera | None:
        return next(filter(None, map(self._project.get_camera, reversed(self.camera_ids.value))), None)

    @property
    def path(self) -> CameraPath | None:
        paths = self._project.current.value.paths
        return paths[min(self.path_index.value, len(paths) - 1)] if paths else None

    @property
    def spline(self) -> CameraSpline | None:
        if (path := self.path) is None:
            return None
        keyframes = self._project.current.value.get_keyframes(path)
        return CameraSpline([keyframe.camera for keyframe in keyframes], path.closed)

    def select_cameras(self, camera_ids: Iterable[int]) -> None:
        """Replace the selection. IDs that the project lacks are dropped."""
        existing_ids = tuple(filter(self._project.get_camera, dict.fromkeys(camera_ids)))
        self._camera_ids_by_project[self._project.current.value] = existing_ids
        self._assign(self.camera_ids, existing_ids)

    def toggle_camera(self, camera_id: int) -> None:
        other_ids = [selected_id for selected_id in self.camera_ids.value if selected_id != camera_id]
        self.select_cameras(other_ids if camera_id in self.camera_ids.value else [*other_ids, camera_id])

    def activate_camera(self, camera_id: int) -> None:
        """Make `camera_id` active, keeping the rest of the selection only if it is part of it."""
        other_ids = [selected_id for selected_id in self.camera_ids.value if selected_id != camera_id]
        self.select_cameras([*other_ids, camera_id] if camera_id in self.camera_ids.value else [camera_id])

    def select_frame(self, frame_id: int | None) -> None:
        self._assign(self.frame_id, frame_id)

    def set_visible_frames(self, frame_ids: Iterable[int]) -> None:
        self._assign(self.visible_frame_ids, tuple(frame_ids))

    def select_path(self, path_index: int) -> None:
        self._assign(self.path_index, path_index)

    def reset(self) -> None:
        with defer_signals():
            self.select_cameras(camera.id for camera in self._project.cameras[:1])
            self.select_frame(None)
            self.select_path(0)

    def _deselect_deleted_cameras(self) -> None:
        self.select_cameras(self.camera_ids.value)

    def _restore_selection(self) -> None:
        project = self._project.current.value
        self.select_cameras(self._camera_ids_by_project.get(project) or self.camera_ids.value)
