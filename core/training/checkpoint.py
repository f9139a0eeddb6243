"""A training run's state in one safetensors file: parameters, optimizer state and history."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from torch.optim import Optimizer

from core.errors import InputError
from core.models.serialization import BACKBONE_KEY, get_stored_key, read_tensors, write_tensors
from core.training.objective import TrainingObjective

FORMAT_NAME = "perspectivenet-checkpoint"
# Version 2 adds other models than the denoiser, and the tensors of modules that only training needs.
FORMAT_VERSIONS = "1", "2"
INITIAL_WEIGHTS_KEY = "initial_weights_sha256"

type History = list[dict[str, float]]  # a row for each validation, with its "step"


@dataclass(frozen=True)
class RunIdentity:
    """The fields that must match for a checkpoint to be resumed."""

    model_name: str  # a denoiser's backbone, or a baseline
    initial_weights_digest: str  # "" for a run from scratch


def save_checkpoint(
    path: Path,
    identity: RunIdentity,
    objective: TrainingObjective,
    optimizers: Sequence[Optimizer],
    history: History,
) -> None:
    tensors = {_get_checkpoint_key(name): tensor for name, tensor in objective.state_dict().items()}
    for name, parameter in objective.named_parameters():
        for optimizer in optimizers:
            state = optimizer.state.get(parameter, {})
            tensors |= {f"{_get_checkpoint_key(name)}/{key}": tensor for key, tensor in state.items()}
    metadata = {"format": FORMAT_NAME, "version": FORMAT_VERSIONS[-1], BACKBONE_KEY: identity.model_name}
    metadata[INITIAL_WEIGHTS_KEY] = identity.initial_weights_digest
    write_tensors(tensors, metadata | {"history": json.dumps(history)}, path)


def restore_checkpoint(
    path: Path, identity: RunIdentity, objective: TrainingObjective, optimizers: Sequence[Optimizer]
) -> History:
    tensors, metadata = read_tensors(path)
    if (
        metadata.get("format") != FORMAT_NAME
        or metadata.get("version") not in FORMAT_VERSIONS
        or metadata.get(BACKBONE_KEY) != identity.model_name
    ):
        raise InputError(
            f"{path} is from another model, another recipe or a later release: choose another --out"
        )
    digest = identity.initial_weights_digest
    if digest and metadata.get(INITIAL_WEIGHTS_KEY, digest) != digest:
        raise InputError(
            f"{path} did not start from these --weights: choose another --out, or leave out --weights"
        )
    stored_state = {name: tensors[_get_checkpoint_key(name)] for name in objective.state_dict()}
    if any(stored_state[name].shape != tensor.shape for name, tensor in objective.state_dict().items()):
        raise InputError(f"{path} was trained with another --width: give the same, or choose another --out")
    objective.load_state_dict(stored_state)
    prefixes = {
        parameter: f"{_get_checkpoint_key(name)}/" for name, parameter in objective.named_parameters()
    }
    for optimizer in optimizers:
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        state = {
            index: {
                key.removeprefix(prefix): tensor for key, tensor in tensors.items() if key.startswith(prefix)
            }
            for index, prefix in enumerate(prefixes[parameter] for parameter in parameters)
        }
        optimizer.load_state_dict(
            optimizer.state_dict() | {"state": {index: value for index, value in state.items() if value}}
        )
    return json.loads(metadata["history"])


def _get_checkpoint_key(name: str) -> str:
    return get_stored_key(name.removeprefix("network."))
