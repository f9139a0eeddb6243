import pytest
import torch
from safetensors.torch import load_file, save_file

from core.errors import InputError
from core.models.backbones import BACKBONES
from core.models.denoiser import Denoiser
from core.models.serialization import load_denoiser, save_denoiser

CPU = torch.device("cpu")
STORED_KEYS = {
    "slim": {"stages.0.1.first.weight", "stages.3.2.second.bias", "smoothers.0.weight", "narrowers.2.bias"},
    "resnet50": {"stages.1.1.squeeze.weight", "stages.2.0.middle.weight", "stages.4.2.widen.bias"},
    "full": {"stages.0.1.first.weight", "refiner.decoder.0.conv1.bias", "refiner.flow_head.weight"},
}


@pytest.mark.parametrize("backbone_name", BACKBONES)
def test_save_denoiser_round_trips_with_stable_keys(tmp_path, backbone_name):
    denoiser, path = Denoiser(backbone_name), tmp_path / "weights.safetensors"
    save_denoiser(denoiser, path)
    loaded = load_denoiser(path, CPU)
    torch.testing.assert_close(loaded.state_dict(), denoiser.state_dict(), atol=1e-3, rtol=1e-3)
    assert STORED_KEYS[backbone_name] <= load_file(path).keys()
    shapes = [output.shape for output in loaded(torch.randn(1, 40, 60, 82))]
    assert shapes == [(1, 15, 30, 41), (1, 15, 15, 21), (1, 15, 8, 11)]


def test_load_denoiser_rejects_invalid_files(tmp_path):
    torch.save({"a": 1}, tmp_path / "pickle")
    save_file({"a": torch.ones(1)}, tmp_path / "other")
    diverged = Denoiser().requires_grad_(False)
    diverged.heads[0].bias[0] = torch.nan
    save_denoiser(diverged, tmp_path / "diverged")
    messages = {
        "missing": "cannot be read",
        "pickle": "cannot be read",
        "other": "not a denoiser",
        "diverged": "finite",
    }
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            load_denoiser(tmp_path / name, CPU)
