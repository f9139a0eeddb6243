"""Creating the objective that a config names, and the reference data that it reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from core.models.vgg16 import VGG16Features
from core.rendering.reference_view import ReferenceView
from core.synthesis.compositing import ViewCompositor
from core.synthesis.config import PaperObjectiveConfig, StandardObjectiveConfig
from core.synthesis.latent_optimization import LatentViews, Objective
from core.synthesis.objectives.paper import PaperObjective, get_paper_size
from core.synthesis.objectives.reference_data import (
    ReferenceCloud,
    ReferenceThumbnail,
    create_reference_cloud,
    create_reference_thumbnail,
)
from core.synthesis.objectives.standard import StandardObjective, get_standard_size

type ObjectiveConfig = StandardObjectiveConfig | PaperObjectiveConfig
type ReferenceData = ReferenceThumbnail | ReferenceCloud


def extract_reference_data(
    config: ObjectiveConfig, reference: ReferenceView, denoiser_size: tuple[int, int], device: torch.device
) -> ReferenceData:
    if isinstance(config, PaperObjectiveConfig):
        return create_reference_cloud(reference, get_paper_size(denoiser_size), device)
    return create_reference_thumbnail(reference, get_standard_size(denoiser_size), device)


def create_objective(
    config: ObjectiveConfig,
    latents: LatentViews,
    compositors: Sequence[ViewCompositor],
    reference_data: Sequence[Any],
) -> Objective:
    """`reference_data` comes from `extract_reference_data` with the same `config`."""
    if isinstance(config, PaperObjectiveConfig):
        vgg = VGG16Features(latents.inputs.packed.device)
        return PaperObjective(latents, compositors, reference_data, vgg.extract_style_features, config)
    return StandardObjective(latents, compositors, reference_data, config)
