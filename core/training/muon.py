"""Muon (Jordan et al. 2024) in float32. Torch's own is in bfloat16, which most CPUs can only emulate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

if TYPE_CHECKING:
    from jaxtyping import Float

MOMENTUM = 0.95
NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315
NEWTON_SCHULZ_STEP_COUNT = 5  # enough to take every singular value to about 1


class Muon(torch.optim.Optimizer):
    """Steps matrices along their orthogonalized momentum, scaled to Adam's update size at the same rate."""

    def __init__(self, parameters: Iterable[tuple[str, Tensor]], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        parameters = group["params"]
        for parameter in parameters:
            if "momentum_buffer" not in self.state[parameter]:
                self.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        gradients = [parameter.grad for parameter in parameters]
        momenta = [self.state[parameter]["momentum_buffer"] for parameter in parameters]
        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        updates = list(torch._foreach_lerp(gradients, momenta, MOMENTUM))
        torch._foreach_mul_(parameters, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_mul_(
            orthogonal_updates := orthogonalize_matrices(updates),
            [0.2 * max(update.shape) ** 0.5 for update in updates],
        )
        torch._foreach_add_(parameters, orthogonal_updates, alpha=-group["lr"])


def orthogonalize_matrices(matrices: list[Tensor]) -> list[Tensor]:
    """The iteration runs on the small Gram matrices, batched by size to save kernel launches."""
    wide_matrices = [matrix.T if len(matrix) > matrix.shape[1] else matrix for matrix in matrices]
    indices_by_size = defaultdict(list)
    for index, matrix in enumerate(wide_matrices):
        indices_by_size[len(matrix)].append(index)
    results = list(matrices)
    for indices in indices_by_size.values():
        grams = torch.stack([wide_matrices[index] @ wide_matrices[index].T for index in indices])
        for index, factor in zip(indices, _compute_orthogonalizers(grams), strict=True):
            matrix = matrices[index]
            results[index] = matrix @ factor.T if len(matrix) > matrix.shape[1] else factor @ matrix
    return results


def _compute_orthogonalizers(grams: Float[Tensor, "matrix n n"]) -> Float[Tensor, "matrix n n"]:
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    squared_norms = grams.diagonal(dim1=1, dim2=2).sum(1).clamp(min=1e-24)[:, None, None]
    identity = torch.eye(grams.shape[1], device=grams.device)
    grams, product = grams / squared_norms, identity * squared_norms.rsqrt()
    for _ in range(NEWTON_SCHULZ_STEP_COUNT):
        factor = torch.baddbmm(linear * identity + cubic * grams, grams, grams, alpha=quintic)
        product, grams = factor @ product, factor @ grams @ factor
    return product
