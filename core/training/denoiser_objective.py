"""Training the denoiser and, where it has one, its refiner."""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor
from torch.optim import Adam, Optimizer

from core.errors import InputError
from core.image.filters import resize_image
from core.models.backbones import load_imagenet_weights
from core.models.denoiser import Denoiser
from core.models.denoiser_io import Prediction, decode_outputs
from core.models.pretrained_weights import RESNET50
from core.models.refiner import PlaneDetail, RefinerInput
from core.models.serialization import save_denoiser
from core.models.vgg16 import VGG16Features
from core.runtime.device import create_autocast_context
from core.training.batch import TrainingBatch
from core.training.config import FINE_TUNING_RATE_FACTOR, FULL, PAPER, QUICK, Recipe
from core.training.losses import compute_pyramid_loss, compute_rms_error
from core.training.muon import Muon
from core.training.objective import TrainingObjective
from core.training.perceptual_loss import PerceptualLoss

REFINER_RMS_WEIGHT = 1.5
ADVERSARIAL_WEIGHT = 0.25
ADVERSARIAL_START, ADVERSARIAL_RAMP = 0.3, 0.1  # fractions of the run
DISCRIMINATOR_LEARNING_RATE = 2e-4
# Each batch is resized to one of these for the perceptual loss, to prevent overfitting to VGG16's grid.
LOSS_SCALES = 1.0, 0.9, 1.0, 0.8, 1.0, 0.7
MAX_LOSS_OFFSET = 16


class DenoiserObjective(TrainingObjective):
    network: Denoiser

    def __init__(self, recipe: Recipe, device: torch.device, initial: Denoiser | None = None) -> None:
        super().__init__()
        self._recipe, self._vgg = recipe, None
        self.network = Denoiser(initial.backbone_name if initial else recipe.backbone_name)
        self._learning_rate = recipe.learning_rate
        if recipe.name == PAPER.name:
            self._vgg = VGG16Features(device)
        if initial:
            # The quick recipe trains the denoiser of either slim backbone, and leaves a refiner unchanged.
            if initial.backbone_name != recipe.backbone_name and not (
                initial.refiner and recipe.name == QUICK.name
            ):
                raise InputError(f"--weights was not made by the {recipe.name} recipe: leave out --recipe")
            self.network.load_state_dict(initial.state_dict())
            self._learning_rate *= 1 if recipe.name == PAPER.name else FINE_TUNING_RATE_FACTOR
        elif recipe.name == PAPER.name:
            load_imagenet_weights(self.network.stages, load_file(str(RESNET50.get_path())))
        self.perceptual_loss = PerceptualLoss(device) if recipe.name == FULL.name else None
        if self.network.refiner:
            self.network.refiner.requires_grad_(self.perceptual_loss is not None)

    def forward(self, batch: TrainingBatch, progress: float) -> dict[str, Tensor]:
        outputs = self._run_denoiser(batch)
        losses = {"loss": compute_pyramid_loss(outputs, batch, self._vgg)}
        if self.perceptual_loss is None:
            return losses
        # The refiner's losses do not reach the denoiser, whose outputs are optimized and fused in between.
        color, _ = self._composite_views(decode_outputs(outputs[0].detach(), batch.denoiser_input), batch)
        ramp = min(max((progress - ADVERSARIAL_START) / ADVERSARIAL_RAMP, 0), 1)
        images = torch.cat([color, batch.true_color], 1)
        actual, expected = (_jitter_images(images) if self.training else images).chunk(2, 1)
        lpips, generator_loss, discriminator_loss = self.perceptual_loss(
            actual, expected.detach(), ADVERSARIAL_WEIGHT * ramp
        )
        # At half size, so that it does not penalize fine texture for being out of phase.
        rms_loss = REFINER_RMS_WEIGHT * compute_rms_error(*F.avg_pool2d(images, 2).chunk(2, 1))
        return losses | {
            "lpips": lpips,
            "rms": rms_loss,
            "generator": generator_loss,
            "discriminator": discriminator_loss,
        }

    def complete(self, batch: TrainingBatch) -> tuple[Tensor, Tensor]:
        color, log_depth = self._composite_views(
            decode_outputs(self._run_denoiser(batch)[0], batch.denoiser_input), batch
        )
        return color, log_depth.exp()

    def create_optimizers(self) -> list[Optimizer]:
        recipe = self._recipe
        parameters = {
            name: value
            for name, value in self.network.named_parameters(prefix="network")
            if value.requires_grad
        }
        if recipe.name == PAPER.name:
            return [Adam(parameters.items(), self._learning_rate)]
        # Muon converges faster in short runs, but applies only to hidden-layer matrices.
        hidden = {
            name: value for name, value in parameters.items() if value.dim() == 2 and "head" not in name
        }
        optimizers = [
            Muon(hidden.items(), self._learning_rate, recipe.weight_decay),
            Adam(
                [item for item in parameters.items() if item[0] not in hidden],
                self._learning_rate,
                (0.9, 0.99),
            ),
        ]
        if self.perceptual_loss:
            discriminator_parameters = self.perceptual_loss.named_parameters(prefix="perceptual_loss")
            optimizers.append(Adam(discriminator_parameters, DISCRIMINATOR_LEARNING_RATE, (0.5, 0.99)))
        return optimizers

    def save_weights(self, path: Path) -> None:
        save_denoiser(self.network, path)

    def _run_denoiser(self, batch: TrainingBatch) -> list[Tensor]:
        features = batch.denoiser_input.compute_features()
        with create_autocast_context(features.device):
            return self.network(features)

    def _composite_views(self, prediction: Prediction, batch: TrainingBatch) -> tuple[Tensor, Tensor]:
        """Return color and log depth at the size of `batch.color`."""
        inputs, size = batch.denoiser_input, batch.color.shape[2:]
        coarse_log_depth = prediction.composite_over(inputs.rendered, inputs.valid_mask)[:, 3:]
        log_depth = resize_image(coarse_log_depth, size)
        keep_weight = prediction.compute_keep_weights(batch.color_mask)[:, :1]
        color = torch.lerp(resize_image(prediction.rgbd[:, :3], size), batch.color, keep_weight)
        if self.network.refiner is None:
            return color, log_depth
        detail = PlaneDetail(batch.plane_detail, inputs.adjacent_plane_log_depth).mask_by_depth(
            coarse_log_depth
        )
        log_scale, parallax = resize_image(prediction.log_scale, size), resize_image(inputs.parallax, size)
        refiner_input = RefinerInput(color, keep_weight, log_depth, detail, log_scale, parallax)
        return self.network.refiner(refiner_input, torch.randn_like(log_depth))[0], log_depth


def _jitter_images(images: Tensor) -> Tensor:
    top, left = torch.randint(MAX_LOSS_OFFSET + 1, (2,)).tolist()
    height, width = (side - MAX_LOSS_OFFSET for side in images.shape[2:])
    scale = LOSS_SCALES[int(torch.randint(len(LOSS_SCALES), ()))]
    # The offset favors the ends of its range, so that the borders are trained too.
    top, left = (
        min(max(2 * offset - MAX_LOSS_OFFSET // 2 + offset % 2, 0), MAX_LOSS_OFFSET) for offset in (top, left)
    )
    cropped = images[..., top : top + height, left : left + width]
    return resize_image(cropped, (round(height * scale), round(width * scale)))
