"""The refiner's loss: LPIPS, and a patch discriminator on the same VGG16 features (as in Projected GANs)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from core.models.layers import Convolution
from core.models.lpips import Lpips
from core.runtime.device import create_autocast_context

if TYPE_CHECKING:
    from jaxtyping import Float

DISCRIMINATED_WIDTHS = {1: 128, 2: 256, 3: 512}  # VGG16 block -> its channels
DISCRIMINATOR_WIDTH = 128


class PerceptualLoss(nn.Module):
    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._lpips = Lpips(device)
        self.discriminators = nn.ModuleDict(
            {
                str(block): nn.Sequential(
                    Convolution(
                        width, DISCRIMINATOR_WIDTH, 4 if block < 3 else 1, stride=2 if block < 3 else 1
                    ),
                    nn.LeakyReLU(0.2),
                    Convolution(DISCRIMINATOR_WIDTH, DISCRIMINATOR_WIDTH, 4, stride=2),
                    nn.LeakyReLU(0.2),
                    Convolution(DISCRIMINATOR_WIDTH, 8),
                )
                for block, width in DISCRIMINATED_WIDTHS.items()
            }
        )

    def forward(
        self, color: Float[Tensor, "batch 3 h w"], true_color: Tensor, adversarial_weight: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return LPIPS, the generator's adversarial loss, and the discriminator's loss.

        In each block, the adversarial gradient is scaled to `adversarial_weight` times the norm of LPIPS's.
        """
        lpips = generator_loss = discriminator_loss = color.new_zeros(())
        with create_autocast_context(color.device):
            blocks = list(self._lpips.compare_blocks(color, true_color))
        for block, (actual, expected, weighted_difference, distance) in enumerate(blocks):
            lpips = lpips + distance.mean()
            if block not in DISCRIMINATED_WIDTHS:
                continue
            discriminator = self.discriminators[str(block)]
            with create_autocast_context(color.device):
                fake_logits = discriminator(actual.detach().permute(0, 3, 1, 2)).float()
                real_logits = discriminator(expected.permute(0, 3, 1, 2)).float()
                discriminator_loss = (
                    discriminator_loss + F.softplus(fake_logits).mean() + F.softplus(-real_logits).mean()
                )
                if adversarial_weight:
                    lpips_norm = 2 * weighted_difference.detach().norm() / actual.numel()
                    features = _RescaleGradient.apply(actual, adversarial_weight * lpips_norm)
                    frozen_parameters = {
                        name: parameter.detach() for name, parameter in discriminator.named_parameters()
                    }
                    logits = functional_call(
                        discriminator, frozen_parameters, features.permute(0, 3, 1, 2)
                    ).float()
                    generator_loss = generator_loss + F.softplus(-logits).mean()
        return lpips, generator_loss, discriminator_loss


class _RescaleGradient(torch.autograd.Function):
    """The identity, whose gradient is scaled to a given norm."""

    @staticmethod
    def forward(context: Any, values: Tensor, norm: Tensor) -> Tensor:
        context.save_for_backward(norm)
        return values.view_as(values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * (context.saved_tensors[0] / gradient.norm().clamp(min=1e-20)), None
