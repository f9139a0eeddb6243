"""Input normalization and batch-norm folding for networks that were trained on ImageNet."""

import functools

import torch
from torch import Tensor

MEAN_AND_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCH_NORM_EPSILON = 1e-5


def normalize_imagenet(color: Tensor) -> Tensor:
    """Convert (n, 3, h, w) colors from 0 to 1 to the input of such a network."""
    mean, std = _get_statistics(color.device)
    return ((color - mean) / std).contiguous(memory_format=torch.channels_last)


def fold_batch_norm(
    state_dict: dict[str, Tensor], convolution_key: str, norm_key: str
) -> tuple[Tensor, Tensor]:
    """Return the kernel and bias that equal a stored convolution followed by its batch normalization."""
    scale = (
        state_dict[f"{norm_key}.weight"]
        * (state_dict[f"{norm_key}.running_var"] + BATCH_NORM_EPSILON).rsqrt()
    )
    kernel = state_dict[f"{convolution_key}.weight"] * scale[:, None, None, None]
    return kernel, state_dict[f"{norm_key}.bias"] - scale * state_dict[f"{norm_key}.running_mean"]


@functools.cache  # A copy to a GPU would wait for its queue on every call.
@torch.inference_mode(False)
def _get_statistics(device: torch.device) -> Tensor:
    return torch.tensor(MEAN_AND_STD, device=device)[..., None, None]
