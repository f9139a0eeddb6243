"""The expected distances are those of the authors' `lpips` package, 0.1.4, with the same weights."""

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from core.models.lpips import Lpips
from core.models.pretrained_weights import VGG16, PretrainedModel

VGG16_LAYERS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)
VGG16_CHANNELS = (3, 64, 64, 128, 128, 256, 256, 256, 512, 512, 512, 512, 512, 512)


def create_image_pair():
    y, x = np.indices((64, 96))
    image = (127 + 100 * np.sin(np.dstack([x / 3, y / 5, (x + y) / 7]))).astype(np.uint8)
    corrupted_image = image.copy()
    corrupted_image[:24, :24] = 255
    return image, corrupted_image


def create_random_vgg16_weights():
    random_state, weights = np.random.RandomState(0), {}  # Its stream is the same in every NumPy version.
    for layer, in_channels, out_channels in zip(
        VGG16_LAYERS, VGG16_CHANNELS, VGG16_CHANNELS[1:], strict=False
    ):
        kernel = random_state.uniform(-1, 1, (out_channels, in_channels, 3, 3)) / in_channels**0.5
        weights[f"features.{layer}.weight"] = torch.tensor(kernel, dtype=torch.float32)
        weights[f"features.{layer}.bias"] = torch.full((out_channels,), 0.01)
    return weights


@pytest.fixture(scope="module")
def random_weight_lpips(tmp_path_factory):
    path = tmp_path_factory.mktemp("vgg16") / "model.safetensors"
    save_file(create_random_vgg16_weights(), path)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(PretrainedModel, "get_path", lambda *_: path)
        return Lpips(torch.device("cpu"))


def test_lpips_matches_reference_with_random_weights(random_weight_lpips):
    assert random_weight_lpips(*create_image_pair()).mean() == pytest.approx(0.01908, rel=1e-3)


@pytest.mark.skipif(VGG16.get_path() is None, reason="VGG16 is not downloaded")
def test_lpips_matches_reference_with_pretrained_weights():
    assert Lpips(torch.device("cpu"))(*create_image_pair()).mean() == pytest.approx(0.13350, rel=1e-3)


def test_lpips_localizes_difference(random_weight_lpips):
    distance = random_weight_lpips(*create_image_pair())

    assert distance[:24, :24].mean() > 10 * distance[48:, 72:].mean()
