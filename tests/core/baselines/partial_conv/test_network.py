from itertools import product

import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from core.baselines.partial_conv.network import PartialConv2d


def test_partial_conv2d_matches_definition_with_channel_masks():
    """Equations 1 and 2 of Liu et al., evaluated one window at a time."""
    torch.manual_seed(0)
    layer = PartialConv2d(2, 3, 3, 2, nn.Identity(), nn.Identity())
    nn.init.normal_(layer.bias)
    features, mask = torch.randn(1, 2, 7, 7), (torch.rand(1, 2, 7, 7) < 0.5).float()
    mask[..., :4, :4] = 0
    padded_features, padded_mask = (F.pad(image[0], (1, 1, 1, 1)) for image in (features, mask))
    expected, expected_mask = torch.zeros(1, 3, 4, 4), torch.zeros(1, 1, 4, 4)
    for row, column in product(range(4), repeat=2):
        window = slice(None), slice(2 * row, 2 * row + 3), slice(2 * column, 2 * column + 3)
        if valid_count := padded_mask[window].sum():
            response = (layer.convolution.weight * padded_features[window] * padded_mask[window]).sum(
                (1, 2, 3)
            )
            expected[0, :, row, column] = response * 18 / valid_count + layer.bias
            expected_mask[0, 0, row, column] = 1

    actual, actual_mask = layer(features * mask, mask.mean(1, keepdim=True))

    assert_close(actual, expected)
    assert_close(actual_mask, expected_mask)
