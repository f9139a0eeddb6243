import pytest
import torch

from core.models.refiner import Refiner, RefinerInput
from core.synthesis.color_refinement import refine_color


@pytest.mark.parametrize("size", [(1, 1), (3, 50), (61, 97), (500, 700)])
def test_refine_color_with_zero_heads_returns_input_at_any_size(size):
    torch.manual_seed(0)
    refiner = Refiner().requires_grad_(False)
    refiner.head.weight.zero_()
    refiner.flow_head.weight.zero_()
    color, ones, coarse = torch.rand(1, 3, *size), torch.ones(1, 1, *size), torch.zeros(1, 1, 12, 16)
    refined = refine_color(refiner, RefinerInput(color, ones, ones, 0 * ones, coarse, coarse))
    torch.testing.assert_close(refined, color, atol=1e-3, rtol=0)
