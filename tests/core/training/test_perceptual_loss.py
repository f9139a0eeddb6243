import pytest
import torch

from core.models import lpips
from core.training import perceptual_loss
from core.training.batch import collate_samples
from core.training.config import FULL
from core.training.denoiser_objective import DenoiserObjective
from tests.support.training_data import CPU, get_small_samples


@pytest.fixture
def objective(small_vgg, monkeypatch):
    monkeypatch.setattr(perceptual_loss, "DISCRIMINATED_WIDTHS", {1: 4, 2: 4})
    monkeypatch.setattr(lpips, "load_file", lambda *_: {str(block): torch.ones(4) for block in range(5)})
    return DenoiserObjective(FULL, CPU)


def list_trained_modules(objective, loss):
    objective.zero_grad()
    loss.backward(retain_graph=True)
    names = [
        name
        for name, parameter in objective.named_parameters()
        if parameter.grad is not None and parameter.grad.any()
    ]
    return {
        "refiner" if "refiner" in name else "discriminator" if "discriminators" in name else "denoiser"
        for name in names
    }


def test_losses_train_only_their_own_network(objective):
    losses = objective(collate_samples(get_small_samples()[:2]), progress=1.0)
    assert {key: list_trained_modules(objective, loss) for key, loss in losses.items()} == {
        "loss": {"denoiser"},
        "lpips": {"refiner"},
        "rms": {"refiner"},
        "generator": {"refiner"},
        "discriminator": {"discriminator"},
    }


def test_perceptual_loss_of_identical_images_is_zero(objective):
    color = collate_samples(get_small_samples()[:1]).true_color
    assert objective.perceptual_loss(color, color, 0)[0] == 0
    assert objective.perceptual_loss(color.flip(3), color, 0)[0] > 0
