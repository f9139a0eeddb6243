"""ImageNet's ResNet-18, as a classifier and as a source of mid-level features."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from torch import Tensor, nn

from core.errors import InputError
from core.io.parsing import read_bytes
from core.models.imagenet import normalize_imagenet
from core.models.pretrained_weights import LABELS_FILE_NAME, RESNET18, WEIGHTS_FILE_NAME
from core.runtime.device import create_autocast_context

if TYPE_CHECKING:
    from jaxtyping import Float, UInt8
    from torchvision.models import ResNet

REQUIRED_FILES = f"{WEIGHTS_FILE_NAME} and {LABELS_FILE_NAME} from huggingface.co/{RESNET18.repository}"

# Applied in order, these turn a key of the Transformers checkpoint into torchvision's.
_KEY_SUBSTITUTIONS = (
    (r"^resnet\.embedder\.embedder\.convolution", "conv1"),
    (r"^resnet\.embedder\.embedder\.normalization", "bn1"),
    (r"^resnet\.encoder\.stages\.(\d)\.layers", lambda match: f"layer{int(match[1]) + 1}"),
    (r"layer\.(\d)\.convolution", lambda match: f"conv{int(match[1]) + 1}"),
    (r"layer\.(\d)\.normalization", lambda match: f"bn{int(match[1]) + 1}"),
    (r"shortcut\.convolution", "downsample.0"),
    (r"shortcut\.normalization", "downsample.1"),
    (r"^classifier\.1", "fc"),
)


class _LabelFile(BaseModel):
    id2label: dict[int, str]


class ResNet18:
    """Loads the checkpoint in `directory`. Input images are RGB in [0, 1]."""

    def __init__(self, directory: Path, device: torch.device) -> None:
        self.device = device
        try:
            checkpoint = read_bytes(directory / WEIGHTS_FILE_NAME)
            synonyms = _LabelFile.model_validate_json(read_bytes(directory / LABELS_FILE_NAME)).id2label
            model = _build_model(safetensors.torch.load(checkpoint), len(synonyms))
        except (InputError, OSError, ValidationError, SafetensorError, RuntimeError) as error:
            raise InputError(f"{directory} does not contain a valid {REQUIRED_FILES}") from error
        self.labels = [synonyms[index].split(",")[0] for index in sorted(synonyms)]
        self.fingerprint = hashlib.sha256(checkpoint).hexdigest()
        model.to(device, memory_format=torch.channels_last)
        self._stem = nn.Sequential(model.conv1, model.bn1, model.relu, model.maxpool)
        self._stages = model.layer1, model.layer2, model.layer3, model.layer4
        self._classifier = model.fc

    def convert_image(self, color: UInt8[np.ndarray, "height width 3"]) -> Float[Tensor, "1 3 height width"]:
        return torch.tensor(color, device=self.device)[None].permute(0, 3, 1, 2) / 255

    def extract_features(
        self, images: Float[Tensor, "batch 3 height width"], stage_count: int
    ) -> list[Float[Tensor, "batch _channel _height _width"]]:
        """Return the outputs of the first `stage_count` stages, whose strides are 4, 8, 16 and 32."""
        outputs = []
        with create_autocast_context(self.device):
            features = self._stem(normalize_imagenet(images))
            for stage in self._stages[:stage_count]:
                features = stage(features)
                outputs.append(features.float())
        return outputs

    def classify_images(self, images: Float[Tensor, "batch 3 height width"]) -> Float[Tensor, "batch label"]:
        """Return the posterior probability of each label."""
        pooled = self.extract_features(images, len(self._stages))[-1].mean((2, 3))
        return self._classifier(pooled).softmax(1)


def _build_model(checkpoint: dict[str, Tensor], label_count: int) -> ResNet:
    from torchvision.models import resnet18  # Imported lazily: it takes over a second.

    with torch.device("meta"):  # Skips the random initialization.
        model = resnet18(num_classes=label_count)
    model.load_state_dict({_convert_key(key): tensor for key, tensor in checkpoint.items()}, assign=True)
    return model.float().eval().requires_grad_(False)


def _convert_key(key: str) -> str:
    for pattern, replacement in _KEY_SUBSTITUTIONS:
        key = re.sub(pattern, replacement, key)
    return key
