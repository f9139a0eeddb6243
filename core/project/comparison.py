"""Compare a project's current results and kept runs with the scan's frames, as a table or a figure."""

from __future__ import annotations

import math
from collections.abc import Collection, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.evaluation.metrics import compute_lpips_map, compute_metrics, resample_ground_truth
from core.export.comparison_figure import (
    MISSING_DATA_GRAY_LEVEL,
    FigureColumn,
    FigureRow,
    check_row_count,
    write_figure,
)
from core.export.score_table import ScoreColumn, ScoreRow, ScoreTable, compute_mean_rows
from core.geometry.pose_sampling import compute_pose_distances
from core.image.resampling import resample_to_intrinsics, resize_nearest
from core.progress import ProgressEvent
from core.project.model import Project, VirtualCamera
from core.project.project_scene import find_nearby_frames
from core.project.results import CameraResult, CameraResults
from core.project.staleness import get_current_result, get_invalidation_reason
from core.structures.rendered_view import GroundTruth
from core.structures.scene import RGBDFrame, Scene

if TYPE_CHECKING:
    from core.models.lpips import Lpips

CURRENT_RUN_NAME = "Current"
MAX_FIGURE_REFERENCE_COUNT = 4
REFERENCE_DECODE_WIDTH = 400
# By the key of the metric in compute_metrics.
SCORE_COLUMNS = {
    "psnr": ScoreColumn("psnr_db", "PSNR (dB)", ".2f"),
    "ssim": ScoreColumn("ssim", "SSIM", ".3f"),
    "lpips": ScoreColumn("lpips", "LPIPS", ".3f"),
    "depth_m": ScoreColumn("depth_mae_m", "Depth MAE (m)", ".3f"),
    "delta1": ScoreColumn("depth_within_1.25_cm", "<1.25 cm", ".1%"),
    "ratio_delta1": ScoreColumn("depth_ratio_delta1", "δ1 (ratio <1.25)", ".1%"),
    "measured": ScoreColumn("measured_fraction", "Measured", ".1%"),
}


@dataclass(frozen=True)
class _RunResult:
    run_name: str
    camera: VirtualCamera
    result: CameraResult


def compare_with_ground_truth(
    project: Project, results: CameraResults, scene: Scene, lpips: Lpips | None = None
) -> Generator[ProgressEvent[ScoreTable]]:
    """Score each result whose camera copies a frame. The last event's value is the table."""
    entries = [entry for entry in _list_results(project, results) if entry.camera.source_frame_id is not None]
    rows_by_run: dict[str, list[ScoreRow]] = {}
    for index, entry in enumerate(entries):
        yield ProgressEvent(index / len(entries), message="Comparing with ground truth")
        view = entry.result.completed
        if (ground_truth := load_ground_truth(project, entry.camera, scene)) is None:
            continue
        metrics = compute_metrics(view, ground_truth) | {
            "lpips": float(compute_lpips_map(lpips, view, ground_truth).mean()) if lpips else math.nan,
            "measured": view.measured_fraction,
        }
        scores = {column.key: metrics[metric_key] for metric_key, column in SCORE_COLUMNS.items()}
        is_held_out = find_nearby_frames(scene, view.camera).isdisjoint(entry.result.reference_ids)
        row = ScoreRow(entry.run_name, entry.camera.name, entry.camera.source_frame_id, is_held_out, scores)
        rows_by_run.setdefault(entry.run_name, []).append(row)
    rows = [row for run_rows in rows_by_run.values() for row in (*run_rows, *compute_mean_rows(run_rows))]
    yield ProgressEvent(1.0, ScoreTable(tuple(SCORE_COLUMNS.values()), rows))


def write_project_figure(
    path: Path,
    project: Project,
    results: CameraResults,
    scene: Scene,
    columns: Sequence[FigureColumn],
    camera_ids: Collection[int] | None = None,
    include_runs: bool = True,
) -> Generator[ProgressEvent[None]]:
    """Write a row for each of `camera_ids` (default: all), followed by its rows in the kept runs."""
    if not include_runs:
        project = replace(project, runs=())
    entries = [
        entry
        for entry in _list_results(project, results)
        if camera_ids is None or entry.camera.id in camera_ids
    ]
    check_row_count(len(entries))
    camera_indices = {camera.id: index for index, camera in enumerate(project.cameras)}
    entries.sort(key=lambda entry: camera_indices[entry.camera.id])
    needs_ground_truth = any(column.needs_ground_truth for column in columns)
    rows = []
    for index, entry in enumerate(entries):
        yield ProgressEvent(0.5 * index / len(entries), message="Drawing the figure")
        camera, result = entry.camera, entry.result
        rows.append(
            FigureRow(
                f"{camera.name} ({entry.run_name})" if project.runs else camera.name,
                result.completed,
                result.partial,
                load_ground_truth(project, camera, scene) if needs_ground_truth else None,
                _load_reference_images(project, result, scene) if FigureColumn.REFERENCES in columns else (),
            )
        )
    write_figure(path, rows, columns)
    yield ProgressEvent(1.0)


def load_ground_truth(project: Project, camera: VirtualCamera, scene: Scene) -> GroundTruth | None:
    """Return the frame that `camera` copies, resampled to its intrinsics and without its masked pixels."""
    frame = (
        None if camera.source_frame_id is None else _read_masked_frame(project, scene, camera.source_frame_id)
    )
    return None if frame is None else resample_ground_truth(frame, camera.camera)


def _list_results(project: Project, results: CameraResults) -> Iterator[_RunResult]:
    """Yield the current results, then those of the kept runs that no edit has invalidated."""
    for camera in project.cameras:
        if result := get_current_result(project, camera, results):
            yield _RunResult(CURRENT_RUN_NAME, camera, result)
    for run in project.runs:
        run_name = f"{run.name} (kept)" if run.name == CURRENT_RUN_NAME else run.name
        for camera in project.cameras:
            result = run.results.get(camera.id)
            if result and not get_invalidation_reason(project, camera, result):
                yield _RunResult(run_name, camera, result)


def _read_masked_frame(
    project: Project, scene: Scene, frame_id: int, width: int | None = None
) -> RGBDFrame | None:
    """Return the frame with the pixels under the project's mask blanked, or None if it is unusable."""
    frame = scene.read_frame(frame_id, width) if frame_id in scene.cameras else None
    if frame is None or frame_id not in project.frame_masks:
        return frame
    color_mask = resize_nearest(project.frame_masks[frame_id], frame.color.shape)
    depth_mask = resample_to_intrinsics(
        color_mask, frame.color_camera.intrinsics, frame.depth_camera.intrinsics
    )
    return replace(
        frame,
        color=np.where(color_mask[..., None], np.uint8(MISSING_DATA_GRAY_LEVEL), frame.color),
        depth=np.where(depth_mask, np.float32(0), frame.depth),
        ignore_mask=color_mask if frame.ignore_mask is None else color_mask | frame.ignore_mask,
    )


def _load_reference_images(project: Project, result: CameraResult, scene: Scene) -> list[np.ndarray]:
    """Return the color images of the references whose poses are nearest to the result's camera."""
    frame_ids = [frame_id for frame_id in result.reference_ids if frame_id in scene.cameras]
    poses = np.array([scene.cameras[frame_id].world_from_camera for frame_id in frame_ids]).reshape(-1, 4, 4)
    distances = compute_pose_distances(result.completed.camera.world_from_camera, poses)
    nearest_ids = sorted(frame_ids[index] for index in distances.argsort()[:MAX_FIGURE_REFERENCE_COUNT])
    frames = (
        _read_masked_frame(project, scene, frame_id, REFERENCE_DECODE_WIDTH) for frame_id in nearest_ids
    )
    return [frame.color for frame in frames if frame]
