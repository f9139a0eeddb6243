"""Compile every kernel that the engine launches on tensors to PTX, and print its count of float64 operations.

It needs no GPU, but a process in which Numba's CUDA simulator is off.
"""

from types import SimpleNamespace
from unittest.mock import patch

import torch
from numba import cuda

from core.runtime.kernels import Kernel
from core.synthesis.config import CompletionSettings
from core.synthesis.engine import Engine
from core.synthesis.types import CompletionRequest, collect_views
from tests.support.analytic_scene import create_camera, create_trajectory_scene


def record_launches():
    launches, launch = {}, Kernel.launch

    def record_launch(kernel, shape, *arguments):
        if any(map(torch.is_tensor, arguments)):
            launches[kernel] = [value.numpy() if torch.is_tensor(value) else value for value in arguments]
        launch(kernel, shape, *arguments)

    engine, settings = Engine(create_trajectory_scene(4)), CompletionSettings(device="cpu")
    cameras = [create_camera((x, 0.8, 1.3)) for x in (2, 2.5)]
    with patch.object(Kernel, "launch", record_launch):
        collect_views(engine.complete(CompletionRequest.from_cameras(cameras, settings)))
        engine.render_preview(cameras[0], settings)
    return launches


if __name__ == "__main__":
    from numba.cuda.typing.typeof import typeof

    with patch(
        "numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0))
    ):
        for kernel, arguments in record_launches().items():
            signature = tuple(map(typeof, [(0, 1), *arguments]))
            ptx, _ = cuda.compile_ptx(kernel.link_for_cuda(), signature, cc=(9, 0), fastmath=True)
            print(kernel.function.__name__, ptx.count(".f64"))
