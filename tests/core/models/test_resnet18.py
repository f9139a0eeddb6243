import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import save_file

from core.errors import InputError
from core.models.pretrained_weights import RESNET18
from core.models.resnet18 import ResNet18
from tests.support.fake_models import LABELS, get_fake_resnet18, get_fake_resnet18_directory

CPU = torch.device("cpu")


def create_checkerboard():
    y, x = np.mgrid[:224, :224]
    return np.stack([(x // 16 + y // 16) % 2 * 255, x, y], axis=-1).astype(np.uint8)


@pytest.mark.skipif(RESNET18.get_download_size() > 0, reason="ResNet-18 is not downloaded")
def test_resnet18_matches_reference_with_pretrained_weights():
    """The values are from Transformers' ResNetForImageClassification. The tolerances allow bfloat16."""
    network = ResNet18(RESNET18.get_path().parent, CPU)
    image = network.convert_image(create_checkerboard())

    stage_means = [float(features.mean()) for features in network.extract_features(image, 4)]
    posterior = network.classify_images(image)[0]

    assert_allclose(stage_means, [0.66545, 0.22574, 0.13362, 0.58588], rtol=0.01)
    assert_allclose(posterior[[530, 921, 549]], [0.0973, 0.0909, 0.0407], rtol=0.15)
    assert network.labels[921] == "book jacket"


def test_extract_features_halves_resolution_per_stage():
    network = get_fake_resnet18()
    feature_maps = network.extract_features(network.convert_image(create_checkerboard()), 3)
    assert [features.shape[1:] for features in feature_maps] == [(64, 56, 56), (128, 28, 28), (256, 14, 14)]


def test_resnet18_uses_first_synonym_as_label():
    assert get_fake_resnet18().labels == LABELS


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda directory: (directory / "config.json").unlink(),
        lambda directory: (directory / "config.json").write_text("{}"),
        lambda directory: (directory / "config.json").write_text('{"id2label": {"0": "one class"}}'),
        lambda directory: (directory / "model.safetensors").write_text("corrupt"),
        lambda directory: save_file({"other": torch.zeros(1)}, directory / "model.safetensors"),
    ],
)
def test_resnet18_rejects_invalid_checkpoint(corrupt, tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(get_fake_resnet18_directory() / name, tmp_path)
    corrupt(tmp_path)
    with pytest.raises(InputError, match="does not contain a valid"):
        ResNet18(tmp_path, CPU)
