"""User settings of a completion, and the pipeline parameters of each preset."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from core.errors import InputError


@dataclass(frozen=True)
class CompletionSettings:
    preset: str = "standard"
    # The frames that best cover each camera, the paper's pose clustering, or exactly these frame IDs.
    references: Literal["coverage", "clustering"] | tuple[int, ...] = "coverage"
    pinned: frozenset[int] = frozenset()  # always references
    excluded: frozenset[int] = frozenset()  # never references
    device: str = "auto"  # or a torch device name, such as cpu, cuda or cuda:1
    weights: Path | None = None  # None selects the shipped denoiser


@dataclass(frozen=True)
class OptimizerConfig:
    """Adam's schedule for latent optimization. The defaults are the paper's."""

    step_count: int = 50
    learning_rate: float = 0.01
    decay_step: int = 35
    betas: tuple[float, float] = (0.9, 0.999)
    # Residuals are added to this decoder level and the coarser ones. Each level halves the resolution.
    finest_level: int = 0
    # A few large steps overshoot on views that start near the optimum. This keeps the start instead.
    discard_if_worse: bool = False

    def get_learning_rate(self, step: int) -> float:
        return self.learning_rate if step < self.decay_step else self.learning_rate / 10


@dataclass(frozen=True)
class PaperObjectiveConfig:
    """The paper's equations 3 to 6, in which every term has a weight of one."""

    # With more views, VGG16's activations are recomputed in the backward pass: they take 100 MB a view.
    max_stored_activation_count: int = 8


@dataclass(frozen=True)
class StandardObjectiveConfig:
    """The weights of the `standard` preset's loss terms."""

    reprojection_weight: float = 4.0
    partial_view_weight: float = 2.0
    color_anchor_weight: float = 0.3
    depth_anchor_weight: float = 2.0
    smoothness_weight: float = 0.05


@dataclass(frozen=True)
class FusionConfig:
    """The number of sweeps over all views. Coarse sweeps run first, at half resolution."""

    coarse_sweep_count: int = 5
    fine_sweep_count: int = 2


@dataclass(frozen=True)
class PipelineConfig:
    """A stage whose config is None is skipped."""

    objective: StandardObjectiveConfig | PaperObjectiveConfig | None = None
    optimizer: OptimizerConfig = OptimizerConfig()
    fusion: FusionConfig | None = None
    refine_color: bool = False
    # Views are completed jointly in chunks of at most this many. None keeps all of them in memory at once.
    max_chunk_size: int | None = 24
    # The relative durations of rendering, denoising, optimization, fusion and compositing, for progress.
    stage_weights: tuple[float, float, float, float, float] = (6, 3, 0, 0, 1)


PRESETS: Mapping[str, PipelineConfig] = MappingProxyType(
    {
        "draft": PipelineConfig(),
        "standard": PipelineConfig(
            objective=StandardObjectiveConfig(),
            optimizer=OptimizerConfig(
                step_count=5,
                learning_rate=0.2,
                decay_step=4,
                betas=(0.7, 0.95),
                finest_level=2,
                discard_if_worse=True,
            ),
            fusion=FusionConfig(),
            refine_color=True,
            stage_weights=(6, 3, 2, 2, 3),
        ),
        "paper": PipelineConfig(
            objective=PaperObjectiveConfig(),
            refine_color=True,
            max_chunk_size=None,
            stage_weights=(6, 3, 1000, 0, 3),
        ),
    }
)
PRESET_NAMES = tuple(PRESETS)


def get_preset(name: str) -> PipelineConfig:
    if name not in PRESETS:
        raise InputError(f"there is no preset {name!r}: use {', '.join(PRESET_NAMES)}")
    return PRESETS[name]
