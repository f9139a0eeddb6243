import pytest
import torch

from core.models.denoiser import Denoiser
from core.models.vgg16 import VGG16Features
from core.training.batch import collate_samples
from core.training.losses import compute_pyramid_loss
from tests.support.training_data import CPU, get_small_samples


@pytest.mark.usefixtures("small_vgg")
def test_pyramid_loss_with_vgg_changes_gradient():
    batch, denoiser = collate_samples(get_small_samples()[:1]), Denoiser()
    pixel_loss, perceptual_loss = (
        compute_pyramid_loss(denoiser(batch.denoiser_input.compute_features()), batch, vgg)
        for vgg in (None, VGG16Features(CPU))
    )
    assert torch.autograd.grad(perceptual_loss - pixel_loss, denoiser.heads[0].weight)[0].abs().max() > 1e-6
