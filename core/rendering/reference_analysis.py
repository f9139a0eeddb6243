"""What a set of references determines for every camera. It needs no torch, so it can precede that import."""

import functools
from collections.abc import Sequence

from core.rendering.depth_noise import estimate_depth_noise
from core.rendering.exposure_compensation import solve_exposure_gains
from core.rendering.reference_view import ReferenceView
from core.surfaces.plane_priors import PlanePriors, fit_plane_priors


class ReferenceAnalysis:
    def __init__(self, references: Sequence[ReferenceView]) -> None:
        self.references = tuple(references)
        self.gains = solve_exposure_gains(references)  # (reference, 3), to one common exposure

    @functools.cached_property
    def plane_priors(self) -> PlanePriors:
        return fit_plane_priors(self.references, self.gains)

    @functools.cached_property
    def depth_noise(self) -> float:
        return estimate_depth_noise(self.references)
