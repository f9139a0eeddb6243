import subprocess
import sys

SCRIPT = """
import sys
from core.synthesis.config import CompletionSettings
from core.synthesis.frame_source import FrameSource
from core.synthesis.loader import create_engine, start_engine_import
from core.synthesis.types import CompletionRequest, collect_views
from tests.support.analytic_scene import create_camera, create_scene

cameras = [create_camera((1.0, 0.6, 1.5))]
request = CompletionRequest.from_cameras(cameras, CompletionSettings(preset="draft"))
print(len(list(FrameSource(create_scene(cameras)).prefetch_references(request))), "torch" in sys.modules)
start_engine_import()
(view,) = collect_views(create_engine(create_scene(cameras), request).complete(request))
print(view.measured_fraction > 0.9)
"""


def test_create_engine_prefetches_references_without_torch():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == [
        "2",
        "False",
        "True",
    ]
