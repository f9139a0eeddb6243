import pytest
import torch
from torch.testing import assert_close

from core.baselines.serialization import NETWORK_TYPES, load_baseline, save_baseline
from core.errors import InputError
from resources import DEFAULT_WEIGHTS_PATH

CPU = torch.device("cpu")


@pytest.mark.parametrize("name", NETWORK_TYPES)
def test_load_baseline_restores_saved_weights(name, tmp_path):
    network = NETWORK_TYPES[name](base_channels=2)
    save_baseline(network, tmp_path / "weights")

    assert_close(load_baseline(name, tmp_path / "weights", CPU).state_dict(), network.state_dict())


def test_load_baseline_rejects_other_baseline(tmp_path):
    save_baseline(NETWORK_TYPES["sparse-3d"](base_channels=2), tmp_path / "weights")

    with pytest.raises(InputError, match="contains no bicycle-gan weights"):
        load_baseline("bicycle-gan", tmp_path / "weights", CPU)


def test_load_baseline_rejects_denoiser():
    with pytest.raises(InputError, match="contains no sparse-3d weights"):
        load_baseline("sparse-3d", DEFAULT_WEIGHTS_PATH, CPU)


def test_load_baseline_rejects_nonfinite_weights(tmp_path):
    network = NETWORK_TYPES["sparse-3d"](base_channels=2)
    torch.nn.init.constant_(network.input_layer.bias, torch.nan)
    save_baseline(network, tmp_path / "weights")

    with pytest.raises(InputError, match="non-finite"):
        load_baseline("sparse-3d", tmp_path / "weights", CPU)
