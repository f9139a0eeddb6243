import pytest
import torch

from core.errors import InputError
from core.runtime import device
from core.runtime.device import describe_selected_device, select_device


@pytest.fixture
def gpu_probe(monkeypatch):
    """Report one GPU. Returns a function that sets the error of its first kernel."""

    def set_error(error):
        def create_ones(size, device):
            if error:
                raise error
            return torch.zeros(size)

        monkeypatch.setattr(torch, "ones", create_ones)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    caches = device._probe_device, device._get_fallback_reason
    for cache in caches:
        cache.cache_clear()
    yield set_error
    for cache in caches:
        cache.cache_clear()


def test_select_device_auto_selects_usable_gpu(gpu_probe):
    gpu_probe(None)
    assert select_device("auto").type == "cuda"


def test_select_device_auto_falls_back_with_one_line(gpu_probe, caplog):
    gpu_probe(RuntimeError("no kernel image\nSearch for cudaErrorNoKernelImageForDevice"))
    assert [select_device("auto").type for _ in range(2)] == ["cpu", "cpu"]
    assert caplog.messages == ["note: using the CPU, because the GPU cannot be used (no kernel image)"]
    assert describe_selected_device("auto") == "CPU (GPU unusable: no kernel image)"


def test_select_device_auto_falls_back_if_numba_cannot_launch(gpu_probe, monkeypatch):
    def fail_launch(*_):
        raise OSError("libNVVM cannot be found")

    gpu_probe(None)
    monkeypatch.setattr(device._increment_values, "launch", fail_launch)
    assert describe_selected_device("auto") == "CPU (GPU unusable: libNVVM cannot be found)"


def test_select_device_rejects_unusable_explicit_gpu(gpu_probe):
    gpu_probe(RuntimeError("no kernel image"))
    with pytest.raises(InputError, match="no kernel image"):
        select_device("cuda")
