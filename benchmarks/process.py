"""`complete` as a whole process, beside Open3D's fusion and, optionally, an earlier release.

Open3D's time leaves out its import, and reading and writing files. To compare with an earlier release, set
PERSPECTIVENET_BASELINE to the root of its checkout.
"""

import functools
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import MAIN_PATH, create_complete_command, restrict_scene
from benchmarks.isolation import call_in_new_process
from benchmarks.rows import Row, measure_seconds
from core.datasets.loader import load_scene
from core.evaluation.cases import select_case
from core.geometry.camera import Camera
from core.structures.scene import Scene


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    scene = load_scene(scene_path)
    for protocol in ("sparse", "far", "dense"):
        case = select_case(scene, protocol)
        if not case.target_ids:
            continue
        cameras = [
            camera.with_intrinsics(camera.intrinsics.limit_pixel_count(320 * 240))
            for camera in (scene.cameras[frame_id] for frame_id in case.target_ids)
        ]
        measure = functools.partial(measure_process, scene, case.reference_ids, cameras, device)
        label, duration = f"`complete`, whole process, {protocol}", measure(MAIN_PATH)
        fusion_seconds = call_in_new_process(measure_open3d_fusion, scene_path, case.reference_ids, cameras)
        yield Row(label, duration, "s", "Open3D fusion, first call", fusion_seconds, 2)
        if baseline := os.environ.get("PERSPECTIVENET_BASELINE"):
            yield Row(label, duration, "s", "The baseline release", measure(Path(baseline, "main.py")), 1.2)


def measure_process(
    scene: Scene, reference_ids: Sequence[int], cameras: Sequence[Camera], device: str, main_path: Path
) -> float:
    with TemporaryDirectory() as directory:
        command = create_complete_command(scene.path, cameras, Path(directory), device, main_path)
        command += ["--exclude", ",".join(map(str, scene.cameras.keys() - set(reference_ids)))]

        def run_command() -> None:
            subprocess.run(command, check=True, capture_output=True)
            shutil.rmtree(Path(directory, "views"))

        return measure_seconds(run_command)


def measure_open3d_fusion(scene_path: Path, reference_ids: Sequence[int], cameras: Sequence[Camera]) -> float:
    from core.evaluation.open3d_methods import complete_by_fusion

    scene = restrict_scene(load_scene(scene_path), reference_ids)
    scene = replace(scene, decode_frame=functools.cache(scene.decode_frame))
    for frame_id in scene.frame_ids:
        scene.read_frame(frame_id)
    start_time = time.perf_counter()
    complete_by_fusion(scene, cameras)
    return time.perf_counter() - start_time
