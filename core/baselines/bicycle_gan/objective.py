"""BicycleGAN's two cycles, cVAE-GAN and cLR-GAN, with least-squares adversarial losses."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from core.baselines.bicycle_gan.network import BicycleGenerator, LatentEncoder, MultiScaleDiscriminator
from core.baselines.network import RGBDBatch, RGBDCodec
from core.baselines.objective import BaselineObjective
from core.runtime.device import create_autocast_context

RECONSTRUCTION_WEIGHT = 10.0
LATENT_WEIGHT = 0.5
KL_WEIGHT = 0.01


class BicycleObjective(BaselineObjective):
    """Each term reaches only the networks that it trains, so one backward pass updates all four."""

    network: BicycleGenerator
    adam_betas = (0.5, 0.999)

    def __init__(self, base_channels: int = 64) -> None:
        super().__init__()
        self.network = BicycleGenerator(base_channels)
        self.latent_encoder = LatentEncoder(base_channels)
        self.discriminators = nn.ModuleList(MultiScaleDiscriminator(base_channels) for _ in range(2))

    def compute_losses(self, partial: RGBDBatch, target: RGBDBatch, progress: float) -> dict[str, Tensor]:
        real = RGBDCodec(partial).encode(target)
        with create_autocast_context(real.device):
            mean, log_variance = self.latent_encoder(real)
            posterior_latent = mean + self.training * torch.randn_like(mean) * (log_variance / 2).exp()
            prior_latent = torch.randn_like(mean)
            # Generated depth gets the sensor's holes too, or they alone would identify real images.
            reconstruction, sample = (
                self.network(partial, latent) * target.channel_mask
                for latent in (posterior_latent, prior_latent)
            )
            recovered_latent, _ = _call_frozen(self.latent_encoder, sample)
            generator_losses, discriminator_losses = [], []
            for discriminator, fake in zip(self.discriminators, (reconstruction, sample), strict=True):
                generator_losses.append(_compute_lsgan_loss(_call_frozen(discriminator, fake), 1))
                discriminator_losses.append(_compute_lsgan_loss(discriminator(real), 1))
                discriminator_losses.append(_compute_lsgan_loss(discriminator(fake.detach()), 0))
        kl_divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
        return {
            "loss": RECONSTRUCTION_WEIGHT * F.l1_loss(reconstruction, real) + KL_WEIGHT * kl_divergence,
            "latent": LATENT_WEIGHT * F.l1_loss(recovered_latent, prior_latent),
            "generator": torch.stack(generator_losses).sum(),
            "discriminator": torch.stack(discriminator_losses).sum(),
        }


def _call_frozen(module: nn.Module, image: Tensor) -> Any:
    """Call `module` so that gradients reach `image` but not the module's parameters."""
    return functional_call(
        module, {name: weight.detach() for name, weight in module.named_parameters()}, image
    )


def _compute_lsgan_loss(patch_scores: list[Tensor], label: float) -> Tensor:
    return torch.stack([(scores - label).square().mean() for scores in patch_scores]).sum()
