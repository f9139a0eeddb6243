import json
import socket
import subprocess
import sys

import imageio.v3 as iio
import numpy as np
import pytest
import torch

import main
from core.baselines.serialization import load_baseline
from core.models.denoiser import Denoiser
from core.models.serialization import load_denoiser, save_denoiser
from tests.support.analytic_scene import INTRINSICS, create_camera, render_frame

CPU = torch.device("cpu")


def run_train(*arguments):
    return main.main(["train", *map(str, arguments)])


@pytest.fixture
def frames_directory(tmp_path):
    directory, frame = tmp_path / "frames", render_frame(create_camera((1, 0.7, 1.5)))
    for name, image in (("color", frame.color), ("depth", (frame.depth * 1000).astype(np.uint16))):
        (directory / name).mkdir(parents=True)
        iio.imwrite(directory / name / "0.png", image)
    np.savetxt(directory / "intrinsic.txt", INTRINSICS.matrix)
    return directory


def test_train_starts_from_given_weights_and_writes_run(tmp_path, frames_directory):
    initial_path, run_directory = tmp_path / "initial.safetensors", tmp_path / "run"
    save_denoiser(Denoiser(), initial_path)

    status = run_train(
        frames_directory,
        "--rooms=2",
        "--steps=1",
        "--batch=1",
        "--weights",
        initial_path,
        "--out",
        run_directory,
    )

    assert status == 0
    weights = [
        load_denoiser(path, CPU).state_dict()
        for path in (initial_path, run_directory / "denoiser.safetensors")
    ]
    torch.testing.assert_close(*weights, rtol=0, atol=2e-3)
    assert json.loads((run_directory / "log.jsonl").read_text())["step"] == 1
    assert iio.imread(run_directory / "samples.png").std() > 10


def test_train_rejects_weights_of_another_recipe(small_vgg, tmp_path, capsys):
    save_denoiser(Denoiser(), tmp_path / "initial.safetensors")
    run_train(
        "--rooms=2",
        "--recipe=full",
        "--weights",
        tmp_path / "initial.safetensors",
        "--out",
        tmp_path / "run",
    )
    assert "not made by the full recipe" in capsys.readouterr().err


def test_train_rejects_data_without_validation_samples(tmp_path, frames_directory, capsys):
    run_train(frames_directory, "--out", tmp_path / "run")
    assert "no validation samples" in capsys.readouterr().err


def test_train_leaves_unrelated_directory_unchanged(tmp_path, capsys):
    (tmp_path / "denoiser.safetensors").write_text("unrelated")
    assert run_train("--rooms=2", "--out", tmp_path) == 1
    assert "contains files that are not part of a training run" in capsys.readouterr().err
    assert (tmp_path / "denoiser.safetensors").read_text() == "unrelated"


def test_train_under_torchrun_writes_one_run(tmp_path, scan_directory):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        command.append(f"--master-port={server.getsockname()[1]}")
    command += [
        "-m",
        "main",
        "train",
        scan_directory,
        "--steps=2",
        "--batch=1",
        "--device=cpu",
        f"--out={tmp_path / 'run'}",
    ]
    process = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stderr
    assert process.stdout.count("Wrote") == 1
    assert json.loads((tmp_path / "run/log.jsonl").read_text())["step"] == 2


@pytest.mark.parametrize("arguments", [["--width=8"], ["--model=sparse-3d", "--width=0"]])
def test_train_rejects_invalid_width(arguments, tmp_path, capsys):
    run_train("--rooms=2", *arguments, "--out", tmp_path / "run")
    assert "--width applies only to a baseline" in capsys.readouterr().err


def test_train_resumes_baseline_only_at_its_width(tmp_path, capsys):
    arguments = "--rooms=2", "--model=sparse-3d", "--steps=1", "--batch=1", "--out", tmp_path / "run"
    assert run_train(*arguments, "--width=2") == 0
    assert load_baseline("sparse-3d", tmp_path / "run/sparse-3d.safetensors", CPU).base_channels == 2
    assert run_train(*arguments, "--width=3") == 1
    assert "trained with another --width" in capsys.readouterr().err
