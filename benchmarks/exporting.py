"""Exporting, saving and comparing results. The scan's frames are used as the results."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import open3d

from benchmarks.rows import Row
from core.datasets.loader import load_scene
from core.evaluation.metrics import resample_ground_truth
from core.export.comparison_figure import FigureColumn
from core.export.exporter import ExportOptions
from core.export.formats import EXPORT_FORMATS
from core.export.scannet import quantize_depth
from core.export.view_spool import ViewSpool, write_spool_file
from core.project.comparison import compare_with_ground_truth, write_project_figure
from core.project.completion import ProjectRunner
from core.project.model import Project, VirtualCamera
from core.project.project_export import export_results
from core.project.provenance import ProvenanceRecorder, verify_results
from core.project.quantization import quantize_view
from core.project.results import CameraResult, CameraResults
from core.project.storage import load_project, save_project
from core.reconstruction.point_cloud_lod import select_diverse_frames
from core.structures.rendered_view import RenderedView
from core.structures.scene import Scene
from core.synthesis.config import CompletionSettings

VIEW_COUNTS = (8, 80)
VIEW_SIZE = (640, 480)
MAX_PROJECT_SIZE_RATIO = 3
FIGURE_COLUMNS = tuple(
    map(FigureColumn, ("references", "ground-truth", "partial", "completed", "depth", "depth-error"))
)


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    scene = load_scene(scene_path)
    for view_count in VIEW_COUNTS:
        project, results = create_project(scene, view_count)
        with TemporaryDirectory() as directory:
            yield from measure_export(project, results, scene, Path(directory))
            yield from measure_storage(project, results, scene, Path(directory))
            yield from measure_comparison(project, results, scene, Path(directory))
    with TemporaryDirectory() as directory:
        project, _ = create_project(scene, VIEW_COUNTS[0])
        yield measure_project_size(
            replace(project, settings=CompletionSettings(device=device)), scene, Path(directory)
        )


def measure_seconds(function: Callable[[], object]) -> float:
    """Time one call, and the iteration of its result if that is an iterator."""
    start_time = time.perf_counter()
    result = function()
    if isinstance(result, Iterator):
        deque(result, maxlen=0)
    return time.perf_counter() - start_time


def create_project(scene: Scene, view_count: int) -> tuple[Project, CameraResults]:
    """Use frames as results. Their holes take the nearest valid depth, and count as inpainted."""
    frame_ids = select_diverse_frames(scene, scene.frame_ids, view_count)
    project, recorder, results = Project(scene.path), ProvenanceRecorder(scene), {}
    for camera_id, frame_id in enumerate(islice(cycle(frame_ids), view_count)):
        if (frame := scene.read_frame(frame_id)) is None:
            continue
        camera = frame.color_camera.with_intrinsics(frame.color_camera.intrinsics.resize(*VIEW_SIZE))
        source = resample_ground_truth(frame, camera)
        hole_mask = (~source.measured_mask).astype(np.uint8)
        _, labels = cv2.distanceTransformWithLabels(hole_mask, cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL)
        depth = source.depth[source.measured_mask][labels - 1]
        view = quantize_view(
            RenderedView(camera, source.color, depth, source.measured_mask, source.confidence)
        )
        provenance = recorder.create_provenance(project, [frame_id], None)
        results[camera_id] = CameraResult(
            view, view, view, project.settings, (frame_id,), provenance=provenance
        )
        project = project.with_cameras([VirtualCamera(camera_id, f"Frame {frame_id}", camera, frame_id)])
    return project, results


def measure_export(project: Project, results: CameraResults, scene: Scene, directory: Path) -> Iterator[Row]:
    views = [result.completed for result in results.values()]
    seconds = measure_seconds(
        partial(export_results, project, results, directory / "out", scene, ExportOptions())
    )
    baseline_seconds = measure_seconds(partial(write_images_with_opencv, views, directory))
    yield Row(f"Export, {len(views)} views", seconds, "s", "OpenCV imwrite", baseline_seconds)
    for index, view in enumerate(views):
        write_spool_file(directory, index, view)
    spool = ViewSpool(directory, [view.camera for view in views])
    baselines = {
        "cloud": ("Open3D", measure_seconds(partial(write_cloud_with_open3d, views, directory / "peer.ply")))
    }
    for name, export_format in EXPORT_FORMATS.items():
        seconds = measure_seconds(partial(export_format.write, spool, directory / "out"))
        yield Row(f"  and {name}", seconds, "s", *baselines.get(name, ()))


def measure_storage(project: Project, results: CameraResults, scene: Scene, directory: Path) -> Iterator[Row]:
    path = directory / "work.pnet"
    yield Row(f"Save, {len(results)} results", measure_seconds(partial(save_project, path, project, results)))
    file_state = load_project(path).file_state
    yield Row(
        "  again, with no new results",
        measure_seconds(partial(save_project, path, project, results, file_state)),
    )
    yield Row("  and open", measure_seconds(partial(load_project, path)))
    yield Row(
        "  and verify against the scan", measure_seconds(partial(verify_results, project, results, scene))
    )


def measure_comparison(
    project: Project, results: CameraResults, scene: Scene, directory: Path
) -> Iterator[Row]:
    seconds = measure_seconds(partial(compare_with_ground_truth, project, results, scene))
    yield Row(f"Score table, {len(results)} views, no LPIPS", seconds)
    for suffix in ("png", "pdf"):
        write_figure = partial(
            write_project_figure, directory / f"figure.{suffix}", project, results, scene, FIGURE_COLUMNS
        )
        yield Row(
            f"  and a figure of {len(FIGURE_COLUMNS)} columns, {suffix.upper()}",
            measure_seconds(write_figure),
        )


def measure_project_size(project: Project, scene: Scene, directory: Path) -> Row:
    """Runs the engine, as the size depends on the intermediate views."""
    results: dict[int, CameraResult] = {}
    for _, updated_results in ProjectRunner(scene).complete(project, {}):
        results |= updated_results
    (directory / "project").mkdir()
    save_project(directory / "project/work.pnet", project, results)
    deque(export_results(project, results, directory / "out", scene, ExportOptions()), maxlen=0)
    project_size, export_size = (
        sum(path.stat().st_size for path in (directory / name).rglob("*") if path.is_file())
        for name in ("project", "out")
    )
    return Row(
        "Project size over export size", project_size / export_size, "x", max_value=MAX_PROJECT_SIZE_RATIO
    )


def write_images_with_opencv(views: Sequence[RenderedView], directory: Path) -> None:
    for index, view in enumerate(views):
        images = {
            "color": cv2.cvtColor(view.color, cv2.COLOR_RGB2BGR),
            "depth": quantize_depth(view.depth),
            "mask": view.measured_mask.astype(np.uint8) * 255,
            "confidence": (view.confidence * 255).astype(np.uint8),
        }
        for name, image in images.items():
            cv2.imwrite(str(directory / f"{name}-{index}.png"), image)


def write_cloud_with_open3d(views: Sequence[RenderedView], path: Path) -> None:
    geometry, cloud = open3d.geometry, open3d.geometry.PointCloud()
    for view in views:
        color, depth = (geometry.Image(np.ascontiguousarray(image)) for image in (view.color, view.depth))
        rgbd_image = geometry.RGBDImage.create_from_color_and_depth(color, depth, 1.0, 100.0, False)
        intrinsic = open3d.camera.PinholeCameraIntrinsic(*VIEW_SIZE, view.camera.intrinsics.matrix)
        cloud += geometry.PointCloud.create_from_rgbd_image(
            rgbd_image, intrinsic, view.camera.camera_from_world
        )
    open3d.io.write_point_cloud(path, cloud)
