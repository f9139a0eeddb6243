"""The latency of the window's background jobs, and of `evaluate`. Scan frames substitute for results."""

import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.rows import Row, measure_first_call, measure_seconds
from core.datasets.loader import load_scene
from core.evaluation.metrics import compute_metrics, resample_ground_truth
from core.evaluation.multiview_consistency import compute_inconsistency_masks
from core.planning.view_planning import ViewPlanningSettings, plan_views
from core.planning.visibility import get_placement_warning
from core.reconstruction.point_cloud_lod import reconstruct_point_cloud, select_diverse_frames
from core.reconstruction.room_frame import RoomFrame
from core.reconstruction.view_points import unproject_views
from core.structures.rendered_view import GroundTruth, RenderedView
from core.structures.scene import Scene
from viewer.controllers.result_analysis import MAX_COMPLETED_POINT_COUNT
from viewer.controllers.scene_assets import create_thumbnails

VIEW_COUNTS = (8, 80)
PLANNED_CAMERA_COUNTS = (8, 100)


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    scene = load_scene(scene_path)
    views = create_substitute_views(scene, max(VIEW_COUNTS))
    for view_count in VIEW_COUNTS:
        yield Row(
            f"Inconsistency masks, {view_count} views",
            measure_job(partial(compute_inconsistency_masks, views[:view_count])),
        )
        unproject = partial(unproject_views, views[:view_count], MAX_COMPLETED_POINT_COUNT)
        yield Row(f"Completed points, {view_count} views", measure_job(unproject))
    yield from measure_planning_rows(scene)
    yield Row(
        "Thumbnails of 8 frames", measure_seconds(partial(create_thumbnails, scene, scene.frame_ids[:8]))
    )
    yield Row(
        "Metrics of one view",
        measure_seconds(partial(compute_metrics, views[0], resample_frame(scene, scene.frame_ids[0]))),
    )
    with TemporaryDirectory() as directory:
        options = (
            "--no-lpips",
            "--presets",
            "standard",
            "--device",
            device,
            "--out",
            f"{directory}/evaluation",
        )
        command = sys.executable, "-m", "main", "evaluate", str(scene_path), *options
        run_command = partial(subprocess.run, command, check=True, capture_output=True)
        yield Row("`evaluate`, whole process, no LPIPS", measure_first_call(run_command))


def measure_job(create_job: partial) -> float:
    """Time one call, including the iteration of its result if that is a generator."""
    return measure_first_call(
        lambda: isinstance(result := create_job(), Iterator) and deque(result, maxlen=0)
    )


def resample_frame(scene: Scene, frame_id: int) -> GroundTruth:
    camera = scene.cameras[frame_id]
    return resample_ground_truth(
        scene.decode_frame(frame_id, None), camera.with_intrinsics(camera.intrinsics.resize(640, 480))
    )


def create_substitute_views(scene: Scene, view_count: int) -> list[RenderedView]:
    """Fill each frame's depth holes with the nearest valid depth, and mark them as inpainted."""
    views = []
    for frame_id in select_diverse_frames(scene, scene.frame_ids, view_count):
        view = resample_frame(scene, frame_id)
        hole_mask = (~view.measured_mask).astype(np.uint8)
        _, labels = cv2.distanceTransformWithLabels(hole_mask, cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL)
        depth = view.depth[view.measured_mask][labels - 1]
        views.append(RenderedView(view.camera, view.color, depth, view.measured_mask, view.confidence))
    return list(islice(cycle(views), view_count))


def measure_planning_rows(scene: Scene) -> Iterator[Row]:
    lod = list(reconstruct_point_cloud(scene))[-1].value
    room_frame = RoomFrame.from_point_cloud(lod.sparse, lod.up)
    for camera_count in PLANNED_CAMERA_COUNTS:
        create_job = partial(plan_views, scene, lod.sparse, room_frame, ViewPlanningSettings(camera_count))
        yield Row(f"Suggest, {camera_count} cameras", measure_job(create_job))
    camera = scene.cameras[scene.frame_ids[0]]
    yield Row(
        "Placement warning of one camera", measure_seconds(partial(get_placement_warning, camera, lod.sparse))
    )
    pick_point = partial(lod.fine.pick_point, camera.position, camera.forward, 0.003, cull_back_faces=True)
    yield Row(f"Picking one of {len(lod.fine):,} points", measure_seconds(pick_point))
