"""Time and peak memory of `complete` for more and larger cameras, each run in a process of its own."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import create_cameras_along_scan, create_complete_command
from benchmarks.rows import Row
from core.datasets.loader import load_scene
from core.structures.scene import Scene

MEMORY_CASES = ((400, 80, 60, 2), (1000, 640, 480, 3), (1, 8160, 6120, 4))  # count, width, height, GB
MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    scene = load_scene(scene_path)
    small_run_seconds, large_run_seconds = (
        measure_process(scene, device, count, 320, 240)[0] for count in (80, 800)
    )
    yield Row(
        "`standard`, 800 views of 320x240",
        large_run_seconds,
        "s",
        "10 times that of 80 views",
        10 * small_run_seconds,
        1,
    )
    for count, width, height, max_gigabytes in MEMORY_CASES:
        duration, gigabytes = measure_process(scene, device, count, width, height)
        yield Row(f"`standard`, {count:,} of {width}x{height}", duration)
        yield Row("  Peak memory", gigabytes, "GB", max_value=max_gigabytes)


def measure_process(scene: Scene, device: str, count: int, width: int, height: int) -> tuple[float, float]:
    """Return the duration in seconds and the peak resident memory in gigabytes."""
    cameras = create_cameras_along_scan(scene, count, width, height)
    with TemporaryDirectory() as directory:
        command = create_complete_command(scene.path, cameras, Path(directory), device)
        start_time = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        return time.perf_counter() - start_time, usage.ru_maxrss * MAXRSS_UNIT_BYTES / 1e9
