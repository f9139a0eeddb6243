"""CPU time of `complete` on an idle machine and beside busy processes."""

import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import create_cameras_along_scan, create_complete_command
from benchmarks.rows import Row
from core.datasets.loader import load_scene

BUSY_PROCESS_COUNT = 4


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    with TemporaryDirectory() as directory, ExitStack() as stack:
        cameras = create_cameras_along_scan(load_scene(scene_path), 8, 320, 240)
        command = [*create_complete_command(scene_path, cameras, Path(directory), device), "--overwrite"]
        measure_cpu_seconds(command)  # Fills the file and kernel caches.
        idle_seconds = measure_cpu_seconds(command)
        for _ in range(BUSY_PROCESS_COUNT):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(process.kill)
        busy_seconds = measure_cpu_seconds(command)
    yield Row("`complete`, CPU time, idle", idle_seconds)
    yield Row("CPU time beside 4 busy processes, over idle", busy_seconds / idle_seconds, "x", max_value=1.4)


def measure_cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
