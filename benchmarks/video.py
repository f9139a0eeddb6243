"""A video frame beside Open3D's ray casting of its TSDF mesh, inpainted by OpenCV."""

import functools
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.cases import create_cameras_near_frames, create_paper_case, restrict_scene
from benchmarks.rows import Row, measure_seconds
from core.datasets.loader import load_scene
from core.evaluation.open3d_methods import complete_by_fusion
from core.planning.camera_spline import CameraSpline
from core.synthesis.config import CompletionSettings
from core.synthesis.loader import create_engine
from core.synthesis.path_rendering import complete_path
from core.synthesis.types import CompletionRequest

FRAME_COUNT = 60


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    scene = load_scene(scene_path)
    reference_ids, _ = create_paper_case(scene)
    spline = CameraSpline(create_cameras_near_frames(scene, reference_ids[:1], 3, 640, 480), closed=False)
    curve, fractions = spline.evaluate, np.linspace(0, 1, FRAME_COUNT)
    engine = create_engine(scene)
    request = CompletionRequest((), CompletionSettings(references=reference_ids, device=device))
    start_time = time.perf_counter()
    *_, last_event = complete_path(engine, request, curve, False, FRAME_COUNT)
    anchor_seconds = time.perf_counter() - start_time
    frame_seconds = (
        measure_seconds(lambda: list(map(last_event.value.render_frame, fractions)), 1) / FRAME_COUNT
    )

    scene = replace(restrict_scene(scene, reference_ids), decode_frame=functools.cache(scene.decode_frame))
    meshing_seconds = measure_seconds(lambda: complete_by_fusion(scene, []), 1)
    start_time = time.perf_counter()
    complete_by_fusion(scene, list(map(curve, fractions)))
    open3d_frame_seconds = (time.perf_counter() - start_time - meshing_seconds) / FRAME_COUNT
    yield Row(
        "A video frame, 640x480", frame_seconds, "s", "Open3D ray casting, inpainted", open3d_frame_seconds, 2
    )
    yield Row("  Before the first frame", anchor_seconds, "s", "Open3D fusion and meshing", meshing_seconds)
