"""Small training samples of the analytic room, and a trainer that needs no worker processes."""

import functools
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from core.runtime.distributed import DistributedContext
from core.training import trainer
from core.training.batch import Sample
from core.training.denoiser_objective import DenoiserObjective
from core.training.sample_generation import generate_samples
from core.training.sample_stream import ShardWorkers
from core.training.sources import sample_unposed_frame
from tests.support.analytic_scene import create_camera, render_frame

CPU = torch.device("cpu")


@functools.cache
def get_small_samples():
    (example,) = sample_unposed_frame(render_frame(create_camera((1, 0.7, 1.5))), np.random.default_rng(1))
    return [
        Sample(sample.coarse[:, ::3, ::4].clone(), sample.fine[:, ::3, ::4].clone(), sample.pinhole)
        for sample in generate_samples(example, 0.2)
    ]


@dataclass(frozen=True)
class SmallDataset:
    seed: int = 0

    def generate_shard(self, index):
        samples = get_small_samples()
        return [samples[index % len(samples)]]


def run_trainer(directory, recipe, monkeypatch, initial_weights_path=None):
    @contextmanager
    def start_threads(_):
        with ThreadPoolExecutor(1) as executor:
            yield ShardWorkers(executor, 1, directory.parent)

    monkeypatch.setattr(trainer, "start_workers", start_threads)
    torch.manual_seed(0)
    return trainer.Trainer(
        DenoiserObjective(recipe, CPU),
        recipe.backbone_name,
        directory / "denoiser.safetensors",
        recipe,
        DistributedContext(CPU),
        initial_weights_path,
    ).train(SmallDataset(), SmallDataset(1))
