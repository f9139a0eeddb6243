import pytest
import torch

from core.baselines.bicycle_gan.objective import BicycleObjective
from core.baselines.partial_conv.objective import PartialConvObjective
from core.baselines.registry import BASELINE_NAMES, create_objective
from core.baselines.sparse_3d.objective import SparseObjective
from tests.support.rgbd_batches import create_rgbd_batches


@pytest.fixture(params=[PartialConvObjective, BicycleObjective, SparseObjective])
def objective(request, small_vgg):
    torch.manual_seed(0)
    return request.param(base_channels=4)


@pytest.mark.parametrize("name", BASELINE_NAMES)
def test_create_objective_returns_named_network(name):
    with torch.device("meta"):
        assert create_objective(name, torch.device("meta")).network.name == name


def test_compute_losses_reaches_every_parameter(objective):
    """Distributed training fails if a parameter has no gradient."""
    sum(objective.compute_losses(*create_rgbd_batches(), 0.0).values()).backward()

    assert [name for name, weight in objective.named_parameters() if weight.grad is None] == []


def test_compute_losses_decreases_under_optimization(objective):
    partial, target = create_rgbd_batches()
    objective.learning_rate = 3e-3
    (optimizer,), history = objective.create_optimizers(), []

    for _ in range(10):
        losses = objective.compute_losses(partial, target, 0.0)
        optimizer.zero_grad()
        sum(losses.values()).backward()
        optimizer.step()
        history.append(losses["loss"].item())

    assert history[-1] < 0.95 * history[0]
