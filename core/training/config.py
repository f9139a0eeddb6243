"""The training recipes and their learning-rate schedules."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    name: str
    backbone_name: str
    step_count: int
    batch_size: int
    learning_rate: float
    weight_decay: float  # Muon's
    min_coverage: float  # of a view by its references, for it to be a sample
    uses_vgg16: bool
    # A run of this length ignores `step_count`, and never waits for new samples.
    duration_minutes: float | None = None


# Trains the refiner too, which takes about ten times the computation.
FULL = Recipe("full", "full", 12_000, 48, 1e-3, weight_decay=0.2, min_coverage=0.15, uses_vgg16=True)
# Nothing normalizes the slim backbone's activations, so with less decay they grow and deactivate deep layers.
QUICK = Recipe("quick", "slim", 9000, 8, 8e-4, weight_decay=0.4, min_coverage=0.2, uses_vgg16=False)
# Starts from ImageNet, adds the inpainting losses of Liu et al. 2018, and uses Adam, decaying on a plateau.
PAPER = Recipe("paper", "resnet50", 1_000_000, 4, 1e-5, weight_decay=0, min_coverage=0.5, uses_vgg16=True)
RECIPES = {recipe.name: recipe for recipe in (QUICK, FULL, PAPER)}

CHECKPOINT_FILE_NAME = "checkpoint.safetensors"
FINE_TUNING_RATE_FACTOR = 0.4  # for a run that starts from trained weights
WARMUP_STEP_COUNT = 100
COOLDOWN_FRACTION = 0.4  # The rate falls to 0 over this last fraction of the run.
PLATEAU_VALIDATION_COUNT = 40  # validations without a better loss that make a plateau


def compute_rate_factor(
    recipe: Recipe, step: int, progress: float, validation_losses: Sequence[float]
) -> float:
    """Return the multiplier of the initial learning rate. It has no state, so a resumed run needs none."""
    if recipe.name != PAPER.name:
        return min(1, (step + 1) / WARMUP_STEP_COUNT, (1 - progress) / COOLDOWN_FRACTION)
    factor, best_loss, stale_count = 1.0, float("inf"), 0
    for loss in validation_losses:
        best_loss, stale_count = min(best_loss, loss), 0 if loss < best_loss else stale_count + 1
        if stale_count == PLATEAU_VALIDATION_COUNT:
            factor, stale_count = factor / 10, 0
    return factor
