"""Baseline weights as safetensors files."""

from pathlib import Path

import torch

from core.baselines.bicycle_gan.network import BicycleGenerator
from core.baselines.network import BaselineNetwork
from core.baselines.partial_conv.network import PartialConvUNet
from core.baselines.registry import WIDTHS
from core.baselines.sparse_3d.network import SparseUNet
from core.errors import InputError
from core.models.serialization import read_tensors, write_tensors

FORMAT = {"format": "perspectivenet-baseline", "version": "1"}
NETWORK_TYPES = {network.name: network for network in (PartialConvUNet, BicycleGenerator, SparseUNet)}


def save_baseline(network: BaselineNetwork, path: Path) -> None:
    weights = {name: weight.contiguous() for name, weight in network.state_dict().items()}
    write_tensors(
        weights, FORMAT | {"model": network.name, "base_channels": str(network.base_channels)}, path
    )


def load_baseline(name: str, path: Path, device: torch.device) -> BaselineNetwork:
    """Return the network `name` with the weights at `path`, frozen and in evaluation mode."""
    weights, metadata = read_tensors(path)
    error = InputError(
        f"{path} contains no {name} weights: use a file from `perspectivenet train --model {name}`"
    )
    base_channels = metadata.get("base_channels", "")
    if not (FORMAT | {"model": name}).items() <= metadata.items():
        raise error
    if not base_channels.isdecimal() or int(base_channels) not in WIDTHS:
        raise error
    network = NETWORK_TYPES[name](int(base_channels))
    expected_shapes = {key: weight.shape for key, weight in network.state_dict().items()}
    if {key: weight.shape for key, weight in weights.items()} != expected_shapes:
        raise error
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise InputError(f"{path} contains non-finite weights: train it again")
    network.load_state_dict(weights)
    return network.to(device).requires_grad_(False).eval()
