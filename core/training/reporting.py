"""Training reports: metrics, their curves, and sample views."""

import json
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import torch
from torch import Tensor

from core.training.batch import TrainingBatch
from core.training.checkpoint import History

PLOTTED_KEYS = "training_loss", "loss", "colour", "depth_m"
LINE_STYLE = 'fill="none" stroke="teal"'


def compute_errors(color: Tensor, depth: Tensor, batch: TrainingBatch) -> dict[str, float]:
    """Return mean absolute errors under their keys in the log: color from 0 to 255, and depth in meters."""
    depth_error = (
        (depth - batch.true_depth).abs() * batch.true_depth_mask
    ).sum() / batch.true_depth_mask.sum()
    return {"colour": 255 * float((color - batch.true_color).abs().mean()), "depth_m": float(depth_error)}


def write_history(directory: Path, history: History) -> None:
    (directory / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in history))
    steps = np.array([row["step"] for row in history])
    charts = []
    for index, key in enumerate(PLOTTED_KEYS):
        values = np.array([row[key] for row in history])
        xs, ys = 10 + 380 * steps / steps[-1], 130 - 100 * (values - values.min()) / (np.ptp(values) or 1)
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        charts.append(
            f'<g transform="translate(0 {140 * index})"><polyline {LINE_STYLE} points="{points}"/>'
            f'<text x="10" y="20">{key}: {values[0]:.4g} to {values[-1]:.4g} at step {steps[-1]}</text></g>'
        )
    header = '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="570" style="background:white">'
    (directory / "curves.svg").write_text(header + "".join(charts) + "</svg>\n")


def write_samples(directory: Path, color: Tensor, depth: Tensor, batch: TrainingBatch) -> None:
    """Write a column for each view: partial, completed and true color, then completed and true depth."""
    depths = [(1 - image.clamp(min=1e-2).log() / 1.6).expand_as(color) for image in (depth, batch.true_depth)]
    grid = torch.cat(list(torch.cat([batch.color, color, batch.true_color, *depths], 2)), 2)
    iio.imwrite(
        directory / "samples.png",
        (grid.clamp(0, 1) * 255).byte().permute(1, 2, 0).cpu().numpy(),
        compress_level=1,
    )
