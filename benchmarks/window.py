"""The window's start-up time, and the longest stalls of its GUI thread."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.rows import Row
from viewer.platform.system import prepare_display

MAX_STALL_MILLISECONDS = 50
START_COUNT = 5


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    prepare_display()
    with TemporaryDirectory() as directory:
        # Ignore the user's preferences, and allow cached bytecode, as an installation has.
        os.environ |= {"XDG_DATA_HOME": directory, "PYTHONDONTWRITEBYTECODE": ""}
        session_command = sys.executable, "-m", "benchmarks.window_session", str(scene_path), device
        commands = session_command, (sys.executable, "-c", "import torch")
        durations = [list(map(_measure_time_to_first_line, commands)) for _ in range(START_COUNT + 1)]
        window_seconds, torch_seconds = map(median, zip(*durations[1:], strict=True))
        yield Row(
            "Window visible", window_seconds, "s", 'python -c "import torch"', torch_seconds, min_speedup=1
        )

        stdout = subprocess.check_output([*session_command, directory], text=True)
    for line in stdout.splitlines():
        label, milliseconds = line.split("\t")
        yield Row(
            label, float(milliseconds), "ms", max_value=MAX_STALL_MILLISECONDS if "stall" in label else None
        )


def _measure_time_to_first_line(command: tuple[str, ...]) -> float:
    """Return the seconds until `command` prints a line or exits."""
    start_time = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        elapsed_seconds = time.perf_counter() - start_time
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return elapsed_seconds
