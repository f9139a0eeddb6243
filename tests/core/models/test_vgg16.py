import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close

from core.models.pretrained_weights import VGG16
from core.models.vgg16 import VGG16Features

CPU = torch.device("cpu")
# From torchvision's `vgg16().features` with the pinned weights: the mean of each block's last activation.
EXPECTED_BLOCK_MEANS = [1.276, 2.7254, 2.8205, 0.81183, 0.22667]


def create_image():
    rows, columns = torch.meshgrid(torch.arange(32), torch.arange(48), indexing="ij")
    return 0.5 + 0.5 * torch.stack([rows / 3, columns / 5, rows * columns / 90]).sin()[None]


def compute_torchvision_activations(layers, indices):
    from torchvision.transforms.functional import normalize

    weights = load_file(VGG16.get_path())
    layers.load_state_dict({name: weights[f"features.{name}"] for name in layers.state_dict()})
    image = normalize(create_image(), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    return [layers[: index + 1](image).detach() for index in indices]


def test_vgg16_features_match_torchvision(small_vgg):
    from torchvision.models.vgg import cfgs, make_layers

    layers = make_layers([entry if entry == "M" else 4 for entry in cfgs["D"]])
    vgg, image = VGG16Features(CPU), create_image()
    actual = vgg.extract_block_features(image) + vgg.extract_style_features(image)
    assert_close(actual, compute_torchvision_activations(layers, (3, 8, 15, 22, 29, 1, 3, 6)))


@pytest.mark.skipif(VGG16.get_path() is None, reason="VGG16 has not been downloaded")
def test_vgg16_features_match_reference_values():
    means = [float(features.mean()) for features in VGG16Features(CPU).extract_block_features(create_image())]
    assert means == pytest.approx(EXPECTED_BLOCK_MEANS, rel=1e-3)
