"""A ResNet-18 checkpoint that needs no download, and query images of the reconstructed room."""

import json
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import save_file

from core.geometry.camera import Camera
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from core.localization.descriptor_cache import DescriptorCache
from core.models.pretrained_weights import PretrainedModel
from core.models.resnet18 import ResNet18
from core.procedural.demo_room.living_room import build_living_room
from core.recognition import scene_matcher
from tests.support.reconstructed_room import INTRINSICS, get_frames

LABELS = [f"<b>class {index}</b>" for index in range(8)]
TEXTURED_FRAME_ID = 15
_CHANNEL_COUNTS = 64, 64, 128, 256, 512


@cache
def _get_session_directory() -> TemporaryDirectory:
    return TemporaryDirectory()


@cache
def get_fake_resnet18_directory() -> Path:
    """Write random weights under the keys of Transformers. They suffice to match nearby views."""
    shapes = {"resnet.embedder.embedder": (_CHANNEL_COUNTS[0], 3, 7, 7)}
    for stage, (input_count, output_count) in enumerate(pairwise(_CHANNEL_COUNTS)):
        prefix = f"resnet.encoder.stages.{stage}.layers"
        for layer in ("0.layer.0", "0.layer.1", "1.layer.0", "1.layer.1"):
            shapes[f"{prefix}.{layer}"] = (
                output_count,
                input_count if layer == "0.layer.0" else output_count,
                3,
                3,
            )
        if stage > 0:
            shapes[f"{prefix}.0.shortcut"] = output_count, input_count, 1, 1
    generator = torch.Generator().manual_seed(0)

    def create_weight(*shape):
        return (torch.randn(shape, generator=generator) / np.prod(shape[1:]) ** 0.5).half()

    weights = {
        "classifier.1.weight": 4 * create_weight(len(LABELS), _CHANNEL_COUNTS[-1]),
        "classifier.1.bias": torch.zeros(len(LABELS)),
    }
    for layer, shape in shapes.items():
        weights[f"{layer}.convolution.weight"] = create_weight(*shape)
        for name, value in {"weight": 1.0, "bias": 0.0, "running_mean": 0.0, "running_var": 1.0}.items():
            weights[f"{layer}.normalization.{name}"] = torch.full(shape[:1], value)
    directory = Path(_get_session_directory().name)
    save_file(weights, directory / "model.safetensors")
    synonyms = {str(index): f"{label}, synonym" for index, label in enumerate(LABELS)}
    (directory / "config.json").write_text(json.dumps({"id2label": synonyms}))
    return directory


@cache
def get_fake_resnet18() -> ResNet18:
    return ResNet18(get_fake_resnet18_directory(), torch.device("cpu"))


def get_session_descriptor_cache() -> DescriptorCache:
    return DescriptorCache(Path(_get_session_directory().name, "descriptors"))


def install_fake_resnet18(monkeypatch: pytest.MonkeyPatch, cache_directory: Path | None = None) -> None:
    """Substitute the fake checkpoint for the download. By default, all tests share one descriptor cache."""
    weights_path = get_fake_resnet18_directory() / "model.safetensors"
    cache_directory = cache_directory or get_session_descriptor_cache().directory
    monkeypatch.setattr(PretrainedModel, "get_path", lambda *_: weights_path)
    monkeypatch.setattr(scene_matcher, "get_cache_directory", lambda: cache_directory)


@cache
def render_query_image(
    frame_id: int = TEXTURED_FRAME_ID, focal_scale: float = 1.0
) -> tuple[np.ndarray, Camera]:
    """Render from 20 cm and 6 degrees away from a frame, with another exposure."""
    intrinsics = INTRINSICS.scale(2)
    intrinsics = replace(intrinsics, fx=intrinsics.fx * focal_scale, fy=intrinsics.fy * focal_scale)
    offset = compose_pose(axis_angle_to_matrix((0.3, 1, 0.4), np.radians(6)), (-0.15, 0.05, 0.12))
    camera = Camera(intrinsics, get_frames()[frame_id].color_camera.world_from_camera @ offset)
    return (0.8 * build_living_room().render(camera)[0]).astype(np.uint8), camera


def assert_poses_close(actual: np.ndarray, expected: np.ndarray, tolerance_meters: float = 0.05) -> None:
    assert np.linalg.norm(actual[:3, 3] - expected[:3, 3]) < tolerance_meters
    assert_allclose(actual[:3, :3], expected[:3, :3], atol=np.radians(1.5))
