"""Fixtures that need no Qt."""

from pathlib import Path
from threading import Thread

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support.scan_writers")

from core.geometry.camera import Camera  # noqa: E402
from core.io.cameras.open3d_json import write_cameras  # noqa: E402
from tests.support import scan_writers  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def scan_directory(tmp_path: Path) -> Path:
    """Four frames of the test room, in ScanNet's exported layout."""
    return scan_writers.write_scannet_directory(tmp_path / "scan")


@pytest.fixture
def cameras_file(tmp_path: Path) -> Path:
    """An Open3D trajectory with the cameras of frames 1 and 2 of `scan_directory`."""
    write_cameras(
        tmp_path / "cameras.json",
        [Camera(scan_writers.INTRINSICS, scan_writers.get_frame_pose(frame_id)) for frame_id in (1, 2)],
    )
    return tmp_path / "cameras.json"


@pytest.fixture
def enable_cuda_simulator(monkeypatch):
    """Return a function after which kernels run in Numba's CUDA simulator."""

    def enable_simulator():
        import numba

        from core.runtime.kernels import Kernel

        monkeypatch.setattr(numba.config, "ENABLE_CUDASIM", 1)
        monkeypatch.setattr(Kernel, "launch", Kernel.launch_on_cuda)
        from numba.cuda.simulator.kernel import BlockThread

        # One thread at a time: each call of a device function swaps a global, which would race.
        monkeypatch.setattr(BlockThread, "start", lambda thread: (Thread.start(thread), thread.join()))

    return enable_simulator


@pytest.fixture
def small_vgg(tmp_path, monkeypatch):
    """Replace the downloaded VGG16 with random weights of the same layers, four channels wide."""
    import torch
    from safetensors.torch import save_file

    from core.models.pretrained_weights import PretrainedModel
    from core.models.vgg16 import BLOCKS

    torch.manual_seed(0)
    weights = {}
    for layer in sum(BLOCKS, ()):
        weights[f"features.{layer}.weight"] = 0.2 * torch.randn(4, 4 if layer else 3, 3, 3)
        weights[f"features.{layer}.bias"] = torch.full((4,), 0.1)
    save_file(weights, tmp_path / "vgg.safetensors")
    monkeypatch.setattr(PretrainedModel, "get_path", lambda *_: tmp_path / "vgg.safetensors")
