"""Never regenerate `version-1.tar.xz`: it represents what users have stored.

It is a `quick` run of 3 steps. To compress well, each tensor repeats 23 of its values.
"""

import json
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load

from core.errors import InputError
from core.models.serialization import load_denoiser
from core.training.config import QUICK
from resources import DEFAULT_WEIGHTS_PATH
from tests.support.training_data import CPU, run_trainer


@pytest.fixture
def run_directory(tmp_path):
    with tarfile.open(Path(__file__).with_name("version-1.tar.xz")) as archive:
        archive.extractall(tmp_path / "run")
    return tmp_path / "run"


def test_version_1_weights_give_recorded_outputs(run_directory):
    features = torch.arange(32 * 32 * 48.0).reshape(1, 32, 32, 48).cos()
    outputs = load_denoiser(run_directory / "denoiser.safetensors", CPU)(features)
    assert [float(output.std()) for output in outputs] == pytest.approx(
        [0.027265, 0.115225, 0.098194], rel=1e-3
    )


def test_version_1_checkpoint_resumes_with_weights_moments_and_history(run_directory, monkeypatch):
    initial_tensors = load((run_directory / "checkpoint.safetensors").read_bytes())
    recipe = replace(
        QUICK, step_count=4, batch_size=1, learning_rate=0.0
    )  # so that the weights can be compared

    (event,) = run_trainer(run_directory, recipe, monkeypatch)

    assert np.isfinite(event.value)
    assert [json.loads(row)["step"] for row in (run_directory / "log.jsonl").read_bytes().splitlines()] == [
        3,
        4,
    ]
    resumed_tensors = load((run_directory / "checkpoint.safetensors").read_bytes())
    assert resumed_tensors.keys() == initial_tensors.keys()
    assert {int(count) for key, count in resumed_tensors.items() if key.endswith("/step")} == {4}
    assert all(
        torch.equal(resumed_tensors[key], initial_tensors[key]) for key in initial_tensors if "/" not in key
    )


def test_restore_checkpoint_rejects_other_initial_weights(tmp_path, monkeypatch):
    recipe = replace(QUICK, step_count=1, batch_size=1)
    list(run_trainer(tmp_path / "run", recipe, monkeypatch))
    with pytest.raises(InputError, match="did not start from these --weights"):
        run_trainer(tmp_path / "run", recipe, monkeypatch, DEFAULT_WEIGHTS_PATH)
