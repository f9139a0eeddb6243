"""Loading the selected frame, thumbnails and the mesh of the scan on demand."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage

from core.io.mesh_reader import read_mesh
from core.structures.scene import Scene
from viewer.jobs.job_manager import JobManager
from viewer.jobs.latest_value_job import LatestValueJob
from viewer.models.scene import DecodedFrame
from viewer.models.state import AppState
from viewer.widgets.images import convert_to_qimage

THUMBNAIL_WIDTH = 240
THUMBNAIL_BATCH_SIZE = 3


class SceneAssetController:
    def __init__(self, state: AppState, jobs: JobManager) -> None:
        self._state = state
        scene, worker = state.scene, jobs.read_worker
        LatestValueJob(
            worker,
            (scene.current, state.selection.frame_id),
            self._get_frame_arguments,
            _decode_frame,
            scene.set_decoded_frame,
        )
        LatestValueJob(
            worker,
            (scene.current, state.selection.visible_frame_ids),
            self._get_thumbnail_arguments,
            create_thumbnails,
            scene.add_thumbnails,
        )
        LatestValueJob(
            worker,
            (scene.current, state.viewport.display),
            self._get_mesh_arguments,
            lambda _scene, path: read_mesh(path),
            scene.set_mesh,
        )

    def _get_frame_arguments(self) -> tuple[Scene, int | None] | None:
        scene = self._state.scene.current.value
        return (scene, self._state.selection.frame_id.value) if scene else None

    def _get_thumbnail_arguments(self) -> tuple[Scene, Sequence[int]] | None:
        scene, thumbnails = self._state.scene.current.value, self._state.scene.thumbnails.value
        visible_ids = self._state.selection.visible_frame_ids.value
        missing_ids = [frame_id for frame_id in visible_ids if frame_id not in thumbnails]
        return (scene, missing_ids[:THUMBNAIL_BATCH_SIZE]) if scene and missing_ids else None

    def _get_mesh_arguments(self) -> tuple[Scene, Path] | None:
        """Includes the scene, so that reopening a scan reloads its mesh."""
        scene, is_shown = self._state.scene.current.value, self._state.viewport.display.value.show_mesh
        return (scene, scene.mesh_path) if scene and scene.mesh_path and is_shown else None


def _decode_frame(scene: Scene, frame_id: int | None) -> DecodedFrame | None:
    frame = None if frame_id is None else scene.read_frame(frame_id)
    return DecodedFrame(frame_id, frame) if frame and frame_id is not None else None


def create_thumbnails(scene: Scene, frame_ids: Sequence[int]) -> dict[int, QImage]:
    """An unreadable frame gets a null image."""
    thumbnails = dict.fromkeys(frame_ids, QImage())
    for frame_id in scene.cameras.keys() & frame_ids:
        if frame := scene.read_frame(frame_id, THUMBNAIL_WIDTH):
            image = convert_to_qimage(frame.color)
            thumbnails[frame_id] = image.scaledToWidth(
                THUMBNAIL_WIDTH, Qt.TransformationMode.SmoothTransformation
            )
    return thumbnails
