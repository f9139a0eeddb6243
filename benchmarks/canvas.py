"""Drawing a large point cloud in the window's canvas, compared with vispy's `Markers`."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.rows import Row, measure_seconds
from core.datasets.loader import load_scene
from core.project.model import Project
from core.reconstruction.point_cloud_lod import (
    MAX_FUSED_FRAME_COUNT,
    build_point_cloud_lod,
    select_diverse_frames,
)
from core.reconstruction.voxel_fusion import VoxelFusion
from core.structures.point_cloud import PointCloud
from core.structures.scene import Scene
from viewer.platform.system import prepare_display

prepare_display()

from PySide6.QtCore import QEventLoop  # noqa: E402
from PySide6.QtTest import QTest  # noqa: E402
from PySide6.QtWidgets import QApplication, QWidget  # noqa: E402
from vispy import gloo  # noqa: E402
from vispy.scene import SceneCanvas as VispySceneCanvas  # noqa: E402
from vispy.scene import transforms, visuals  # noqa: E402

from viewer.controllers.navigation import compute_overview  # noqa: E402
from viewer.models.state import AppState  # noqa: E402
from viewer.viewport.canvas import SceneCanvas  # noqa: E402
from viewer.viewport.point_cloud_renderer import SPLAT_SIZE_PER_SPACING  # noqa: E402
from viewer.viewport.projection import ViewProjection, create_view_projection  # noqa: E402

POINT_COUNT = 2_000_000
CANVAS_SIZE = 1280, 720


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    _application, state, scene = QApplication([]), AppState(Path("errors.log")), load_scene(scene_path)
    lod = build_point_cloud_lod(scene, fuse_dense_point_cloud(scene), True)
    state.reset(scene, lod, Project(), {}, None, is_saved=True)
    state.viewport.set_aspect_ratio(CANVAS_SIZE[0] / CANVAS_SIZE[1])
    overview, yaw_degrees = compute_overview(state), count(1)
    state.viewport.set_orbit_camera(overview)

    def orbit_camera() -> None:
        state.viewport.set_orbit_camera(overview.orbit_pivot(state.scene.room_frame, next(yaw_degrees), 0))

    def draw_markers() -> None:
        markers_canvas.set_current()
        markers_canvas.on_draw(None)
        gloo.finish()

    canvas = SceneCanvas(state)
    show_widget(canvas)
    # Without the invalidation, a frame at rest would only copy the cached image.
    rest_ms, moving_ms = (
        measure_frame_ms(canvas, canvas.invalidate_scene),
        measure_frame_ms(canvas, orbit_camera),
    )
    wait_until_idle(canvas)  # vispy's current canvas is global.
    markers_canvas = create_markers_canvas(
        lod.fine, create_view_projection(state, *CANVAS_SIZE), overview.distance
    )
    show_widget(markers_canvas.native)
    peer = "vispy Markers", 1000 * measure_seconds(draw_markers, 5)
    yield Row(f"{len(lod.fine):,} points, at rest", rest_ms, "ms", *peer, min_speedup=4)
    yield Row("While moving", moving_ms, "ms", *peer, min_speedup=30)


def show_widget(widget: QWidget) -> None:
    widget.resize(*CANVAS_SIZE)
    widget.show()
    QTest.qWaitForWindowExposed(widget)


def wait_until_idle(canvas: SceneCanvas) -> None:
    while not canvas.is_idle:
        QApplication.processEvents()
        time.sleep(0.01)


def measure_frame_ms(canvas: SceneCanvas, request_frame: Callable[[], object]) -> float:
    """Return the time from `request_frame` until the frame has been read back and painted."""
    event_loop = QEventLoop()
    canvas.frame_received.connect(event_loop.quit)

    def draw_frame() -> None:
        request_frame()
        event_loop.exec()
        QApplication.processEvents()

    wait_until_idle(canvas)
    return 1000 * measure_seconds(draw_frame, 5)


def fuse_dense_point_cloud(scene: Scene) -> PointCloud:
    """Return exactly `POINT_COUNT` points of `scene`, from voxels small enough to give that many."""
    fusion = VoxelFusion(4 * POINT_COUNT, 0.004)
    for frame_id in select_diverse_frames(scene, scene.frame_ids, MAX_FUSED_FRAME_COUNT):
        if frame := scene.read_frame(frame_id):
            fusion.integrate_frame(frame_id, frame)
    point_cloud = fusion.extract_point_cloud()
    indices = np.linspace(0, len(point_cloud) - 1, POINT_COUNT).astype(int)
    return replace(
        point_cloud[indices], spacing=point_cloud.spacing * (len(point_cloud) / POINT_COUNT) ** 0.5
    )


def create_markers_canvas(
    point_cloud: PointCloud, projection: ViewProjection, pivot_distance: float
) -> VispySceneCanvas:
    """Draw the same points without outlines, at the size that our splats have at `pivot_distance`."""
    canvas = VispySceneCanvas(app="pyside6")
    size = (
        SPLAT_SIZE_PER_SPACING * point_cloud.spacing * projection.camera.intrinsics.fy / pivot_distance + 0.6
    )
    markers = visuals.Markers(parent=canvas.scene)
    markers.set_data(point_cloud.positions, face_color=point_cloud.colors.clip(0, 1), edge_width=0, size=size)
    screen_from_clip = np.diag([CANVAS_SIZE[0] / 2, -CANVAS_SIZE[1] / 2, 1, 1])
    screen_from_clip[:2, 3] = np.divide(CANVAS_SIZE, 2)
    markers.transform = transforms.MatrixTransform((screen_from_clip @ projection.clip_from_world).T)
    return canvas
