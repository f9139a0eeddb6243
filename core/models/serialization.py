"""The denoiser's weights on disk, as safetensors."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from core.errors import InputError
from core.io.atomic_write import open_atomic_writer
from core.models.backbones import BACKBONES
from core.models.denoiser import Denoiser

FORMAT_NAME = "perspectivenet-denoiser"
# Version 2 adds the "full" backbone and the refiner; the other backbones' tensors are as in version 1.
FORMAT_VERSIONS = "1", "2"
BACKBONE_KEY = "trunk"
# Module attribute -> its name in stored keys, where they differ.
STORED_NAMES = {
    "fusion_convs": "smoothers",
    "top_down_convs": "narrowers",
    "input_conv": "first",
    "output_conv": "second",
    "reduce_conv": "squeeze",
    "spatial_conv": "middle",
    "expand_conv": "widen",
}


def get_stored_key(parameter_name: str) -> str:
    return ".".join(STORED_NAMES.get(part, part) for part in parameter_name.split("."))


def save_denoiser(denoiser: Denoiser, path: Path) -> None:
    tensors = {get_stored_key(name): tensor.half() for name, tensor in denoiser.state_dict().items()}
    metadata = {"format": FORMAT_NAME, "version": FORMAT_VERSIONS[-1], BACKBONE_KEY: denoiser.backbone_name}
    write_tensors(tensors, metadata, path)


def load_denoiser(path: Path, device: torch.device) -> Denoiser:
    """Return a frozen denoiser with the weights at `path`."""
    tensors, metadata = read_tensors(path)
    format_error = InputError(
        f"{path} is not a denoiser for this release: use one that `perspectivenet train` wrote"
    )
    if (
        metadata.get("format") != FORMAT_NAME
        or metadata.get("version") not in FORMAT_VERSIONS
        or metadata.get(BACKBONE_KEY) not in BACKBONES
    ):
        raise format_error
    denoiser = Denoiser(metadata[BACKBONE_KEY])
    expected_shapes = {get_stored_key(name): tensor.shape for name, tensor in denoiser.state_dict().items()}
    if expected_shapes != {key: tensor.shape for key, tensor in tensors.items()}:
        raise format_error
    denoiser.load_state_dict({name: tensors[get_stored_key(name)] for name in denoiser.state_dict()})
    # A sum of float16 values cannot overflow float32, so it is finite only if all of them are.
    if not all(parameter.sum().isfinite() for parameter in denoiser.requires_grad_(False).parameters()):
        raise InputError(f"{path} contains non-finite weights: train it again")
    return denoiser.to(device)


def write_tensors(tensors: dict[str, torch.Tensor], metadata: dict[str, str], path: Path) -> None:
    with open_atomic_writer(path) as file:
        file.write(save({key: tensor.contiguous() for key, tensor in tensors.items()}, metadata))


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            # Copies, as Windows cannot replace a file while tensors map it.
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
            return tensors, file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} cannot be read as a safetensors file: {error}") from error
