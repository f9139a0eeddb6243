import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch

from core.geometry.intrinsics import Intrinsics
from core.rendering.depth_rendering import render_geometry, smooth_depth
from core.rendering.free_space import trace_free_space
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import prepare_reference
from core.rendering.view_blending import blend_reference_colors
from tests.support.analytic_scene import create_camera, render_frame

INTRINSICS = Intrinsics(12, 9, 10.0, 11.0, 5.3, 4.1)


def test_rendering_kernels_in_cuda_simulator_match_cpu(enable_cuda_simulator):
    frames = [render_frame(create_camera((x, 0.7, 1.5), intrinsics=INTRINSICS)) for x in (1.2, 3.0)]
    reference_set = ReferenceSet([prepare_reference(frame) for frame in frames], torch.device("cpu"))
    table = reference_set.build_table(create_camera((2, 0.8, 1.3), intrinsics=INTRINSICS))

    def render_channels():
        geometry = render_geometry(reference_set, table, INTRINSICS)
        free_space = trace_free_space(reference_set, table, INTRINSICS, torch.full((9, 12), 2.0))
        blended = blend_reference_colors(reference_set, table, INTRINSICS, 1 / geometry[0].clamp(min=0.1))
        return torch.cat([blended.color, blended.parallax, geometry, smooth_depth(geometry[:1]), free_space])

    expected = render_channels()
    enable_cuda_simulator()
    assert expected[0].sign().mean() > 0.5
    torch.testing.assert_close(render_channels(), expected, atol=1e-4, rtol=0)


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="numba-cuda is installed only on Linux")
def test_engine_kernels_compile_for_cuda_without_float64():
    output = subprocess.check_output([sys.executable, "-m", "tests.support.cuda_compilation"], text=True)
    float64_counts = dict(map(str.split, output.splitlines()))

    assert {"_splat_surfels", "_blend_colors", "fuse_depth"} <= float64_counts.keys()
    assert float64_counts == dict.fromkeys(float64_counts, "0")
