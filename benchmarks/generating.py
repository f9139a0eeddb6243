"""Dataset generation and video export, as whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import Row
from core.datasets.loader import load_scene
from core.io.cameras.open3d_json import write_cameras
from core.planning.camera_editing import get_default_view_intrinsics

MAIN_PATH = Path(__file__).parent.parent / "main.py"
KEYFRAME_COUNT, KEYFRAME_STRIDE = 4, 2


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    scene = load_scene(scene_path)
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        options: tuple[object, ...] = ("--height", 0.4, "--pitch", 0, "--device", device)
        for view_count in (8, 50):
            arguments = (
                "generate",
                scene_path,
                "--count",
                view_count,
                *options,
                "--out",
                directory / str(view_count),
            )
            yield from measure_command(f"generate, {view_count} views of 640x480", arguments)
        yield from measure_command("generate, resuming a finished scan", arguments)

        intrinsics = get_default_view_intrinsics(scene)
        frame_ids = scene.frame_ids[::KEYFRAME_STRIDE][:KEYFRAME_COUNT]
        write_cameras(
            directory / "keyframes.json",
            [scene.cameras[frame_id].with_intrinsics(intrinsics) for frame_id in frame_ids],
        )
        options = ("--cameras", directory / "keyframes.json", "--fps", 20, "--device", device)
        for seconds in (3, 30):
            video_arguments = (
                "video",
                scene_path,
                "--seconds",
                seconds,
                *options,
                "--out",
                directory / f"{seconds}.mp4",
            )
            yield from measure_command(f"video, {20 * seconds} frames of 640x480", video_arguments)


def measure_command(label: str, arguments: tuple[object, ...]) -> Iterator[Row]:
    """Yield the wall time and the peak memory of one run."""
    start_time = time.perf_counter()
    command = [sys.executable, str(MAIN_PATH), *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{label} failed: {messages[-500:]}")
    yield Row(label, time.perf_counter() - start_time)
    yield Row("  its peak memory", usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, "GB")
