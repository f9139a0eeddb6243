import pytest
import torch

from core.baselines.bicycle_gan.objective import BicycleObjective
from tests.support.rgbd_batches import create_rgbd_batches


@pytest.mark.parametrize(
    "loss_name, expected_modules",
    [
        ("loss", {"network", "latent_encoder"}),
        ("generator", {"network", "latent_encoder"}),
        ("latent", {"network"}),
        ("discriminator", {"discriminators"}),
    ],
)
def test_compute_losses_trains_only_intended_modules(loss_name, expected_modules):
    torch.manual_seed(0)
    objective = BicycleObjective(base_channels=4)

    objective.compute_losses(*create_rgbd_batches(), 0.0)[loss_name].backward()

    trained_modules = {
        name.split(".")[0] for name, weight in objective.named_parameters() if weight.grad is not None
    }
    assert trained_modules == expected_modules
