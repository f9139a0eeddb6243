import os
import subprocess
import sys
from pathlib import Path

import pytest

from viewer.viewport.render_thread import get_render_thread


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has per-thread niceness")
def test_render_thread_starts_the_rasterizer_threads_below_the_gui_thread_priority(qapp):
    get_render_thread()

    nicenesses = [
        os.getpriority(os.PRIO_PROCESS, int(path.parent.name))
        for path in Path("/proc/self/task").glob("*/comm")
        if path.read_text().startswith("llvmpipe")
    ]

    if not nicenesses:
        pytest.skip("the OpenGL driver has no llvmpipe threads")
    assert min(nicenesses) >= min(os.nice(0) + 1, 19)


EMPTY_CANVAS_SCRIPT = """
import ctypes, pathlib, time
from PySide6.QtWidgets import QApplication
from viewer.models.state import AppState
from viewer.viewport.canvas import SceneCanvas

application = QApplication([])
canvas = SceneCanvas(AppState(pathlib.Path("errors.log")))
canvas.show()
canvas.wait_for_frame()
get_symbol = ctypes.CDLL.__getitem__
ctypes.CDLL.__getitem__ = lambda library, name: print(name) or get_symbol(library, name)
canvas.resize(333, 222)
while not canvas.is_idle:
    application.processEvents()
    time.sleep(0.01)
print(canvas.displayed_projection.size)
"""


def test_empty_canvas_looks_up_no_symbols_after_its_first_frame(qapp):
    """A lookup holds the GIL while it waits for the dynamic linker, which is loading torch."""
    command = sys.executable, "-c", EMPTY_CANVAS_SCRIPT

    stdout = subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True, timeout=120)

    assert stdout == "(333, 222)\n"
