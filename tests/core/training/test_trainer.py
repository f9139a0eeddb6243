import json
from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from core.models.serialization import load_denoiser
from core.training import config, trainer
from tests.support.training_data import CPU, run_trainer


def test_trainer_lowers_loss_and_resumes_exactly(tmp_path, monkeypatch):
    for name, value in {"CHECKPOINT_INTERVAL": 4, "SYNC_INTERVAL": 1, "SAMPLES_PER_SHARD": 6}.items():
        monkeypatch.setattr(trainer, name, value)
    monkeypatch.setattr(config, "WARMUP_STEP_COUNT", 1)
    recipe = replace(config.QUICK, step_count=8, batch_size=2)
    uninterrupted, interrupted = tmp_path / "uninterrupted", tmp_path / "interrupted"

    losses = [event.value for event in run_trainer(uninterrupted, recipe, monkeypatch)]
    list(islice(run_trainer(interrupted, recipe, monkeypatch), 5))
    resumed_losses = [event.value for event in run_trainer(interrupted, recipe, monkeypatch)]

    assert losses[7] < losses[3]
    assert resumed_losses == losses[4:]
    weights = [
        load_denoiser(run / "denoiser.safetensors", CPU).state_dict() for run in (uninterrupted, interrupted)
    ]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_trainer_with_duration_stops_by_clock(tmp_path, monkeypatch):
    clock = iter(np.arange(0, 1e4, 10.0))
    monkeypatch.setattr(trainer, "time", type("Clock", (), {"monotonic": lambda: float(next(clock))}))
    monkeypatch.setattr(trainer, "SYNC_INTERVAL", 1)
    recipe = replace(config.QUICK, step_count=100, batch_size=1, duration_minutes=0.5)
    list(run_trainer(tmp_path / "run", recipe, monkeypatch))
    rows = (tmp_path / "run/log.jsonl").read_text().splitlines()
    assert [json.loads(row)["step"] for row in rows] == [1, 2, 3]
