"""The training loop: resumable, in one process or many."""

import hashlib
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from core.errors import InputError
from core.image.filters import resize_image
from core.progress import ProgressEvent
from core.runtime.distributed import DistributedContext
from core.training.batch import Sample, collate_samples
from core.training.checkpoint import History, RunIdentity, restore_checkpoint, save_checkpoint
from core.training.config import CHECKPOINT_FILE_NAME, Recipe, compute_rate_factor
from core.training.dataset import Dataset
from core.training.objective import TrainingObjective
from core.training.reporting import compute_errors, write_history, write_samples
from core.training.sample_stream import SampleWindow, ShardWorkers, start_workers

CHECKPOINT_INTERVAL = 500  # steps
MIN_TIMED_CHECKPOINT_COUNT = 10  # A timed run of a slow model may never reach CHECKPOINT_INTERVAL.
SYNC_INTERVAL = 10  # steps between readings of the loss, each of which synchronizes the GPU
MAX_VALIDATION_SHARD_COUNT = 12
VALIDATION_SAMPLES_PER_BATCH_SAMPLE = 12  # so that a validation costs about as much as 8 steps
VALIDATION_BATCH_SIZE = 8
SAMPLES_PER_SHARD = 100  # drawn for each new shard, which holds about 15
INITIAL_SHARD_COUNT = 24
SHARD_BYTE_COUNT = 35 * 2**20  # typical
CPU_WINDOW_CAPACITY = 64  # shards; on a GPU they take up to GPU_WINDOW_FRACTION of its memory
GPU_WINDOW_FRACTION = 0.4


class Trainer:
    """Writes the run's files beside `weights_path`, and resumes from the checkpoint there if there is one."""

    def __init__(
        self,
        objective: TrainingObjective,
        model_name: str,
        weights_path: Path,
        recipe: Recipe,
        context: DistributedContext,
        initial_weights_path: Path | None = None,
    ) -> None:
        digest = hashlib.sha256(initial_weights_path.read_bytes()).hexdigest() if initial_weights_path else ""
        self._objective, self._identity = objective.to(context.device), RunIdentity(model_name, digest)
        self._weights_path, self._recipe, self._context = weights_path, recipe, context
        self._checkpoint_path = weights_path.with_name(CHECKPOINT_FILE_NAME)
        self._optimizers = objective.create_optimizers()
        self._history: History = []
        if self._checkpoint_path.exists():
            self._history = restore_checkpoint(
                self._checkpoint_path, self._identity, objective, self._optimizers
            )
        self._groups = [
            (group, group["lr"]) for optimizer in self._optimizers for group in optimizer.param_groups
        ]

    def train(self, training: Dataset, validation: Dataset) -> Iterator[ProgressEvent[float]]:
        """Yield the progress of the run and the recent mean loss."""
        recipe, context = self._recipe, self._context
        last_row = self._history[-1] if self._history else {}
        step, previous_seconds = int(last_row.get("step", 0)), last_row.get("seconds", 0.0)
        progress = self._compute_progress(step, previous_seconds)
        if progress >= 1:
            return
        module = (
            nn.parallel.DistributedDataParallel(self._objective)
            if context.world_size > 1
            else self._objective
        )
        with start_workers(context.world_size) as workers:
            validation_samples = self._generate_validation_samples(workers, validation)
            # A resumed run regenerates its window, so it draws the batches that it would have drawn.
            capacity = _get_window_capacity(context.device)
            first_shard = max(0, self._count_shards(step) - capacity)
            if recipe.duration_minutes:
                first_shard = self._count_shards(step) - self._count_shards(0)
            indices = range(first_shard * context.world_size + context.rank, 2**62, context.world_size)
            window = SampleWindow(workers, training, indices, capacity, context.device)
            window.load_shards(self._count_shards(step) - first_shard)
            start_time, losses = time.monotonic() - previous_seconds, []
            while progress < 1:
                shard_count = self._count_shards(step) - first_shard
                window.load_shards(shard_count, blocking=not recipe.duration_minutes)
                previous_progress = progress
                losses.append(self._run_step(module, window, step, progress))
                step += 1
                seconds = time.monotonic() - start_time
                if not recipe.duration_minutes:
                    progress = self._compute_progress(step, seconds)
                elif step % SYNC_INTERVAL == 0:  # All processes must stop at the same step.
                    progress = context.all_gather(self._compute_progress(step, seconds))[0]
                is_checkpoint = self._is_checkpoint_due(step, previous_progress, progress)
                if step % SYNC_INTERVAL and not is_checkpoint:
                    continue
                mean_loss = float(torch.stack(losses).mean())
                if not math.isfinite(mean_loss):
                    raise InputError(f"the loss is {mean_loss} at step {step}: resume with a larger --batch")
                if is_checkpoint:
                    row = {
                        "step": step,
                        "seconds": seconds,
                        "rate": self._groups[0][0]["lr"],
                        "training_loss": mean_loss,
                    }
                    self._record_checkpoint(
                        row | {"shard_count": first_shard + window.shard_count}, validation_samples
                    )
                    start_time, losses = time.monotonic() - seconds, []  # Validation is not training time.
                yield ProgressEvent(min(progress, 1), mean_loss, f"step {step:,}")

    def _compute_progress(self, step: int, seconds: float) -> float:
        minutes = self._recipe.duration_minutes
        return seconds / (60 * minutes) if minutes else step / self._recipe.step_count

    def _is_checkpoint_due(self, step: int, previous_progress: float, progress: float) -> bool:
        period_count = MIN_TIMED_CHECKPOINT_COUNT if self._recipe.duration_minutes else 1
        is_new_period = int(progress * period_count) > int(previous_progress * period_count)
        return is_new_period or step % CHECKPOINT_INTERVAL == 0

    def _count_shards(self, step: int) -> int:
        """Return how many shards this process has loaded before `step`."""
        recipe = self._recipe
        initial_count = min(
            INITIAL_SHARD_COUNT, math.ceil(recipe.step_count * recipe.batch_size / SAMPLES_PER_SHARD)
        )
        return initial_count + step * recipe.batch_size // SAMPLES_PER_SHARD

    def _generate_validation_samples(self, workers: ShardWorkers, dataset: Dataset) -> list[Sample]:
        if not self._context.is_main_process:
            return []
        sample_count = VALIDATION_SAMPLES_PER_BATCH_SAMPLE * self._recipe.batch_size
        shard_count = min(MAX_VALIDATION_SHARD_COUNT, self._count_shards(0))
        window = SampleWindow(workers, dataset, range(shard_count), shard_count, self._context.device)
        window.load_shards(shard_count)
        return window.samples[:: math.ceil(len(window.samples) / sample_count)]

    def _run_step(self, module: nn.Module, window: SampleWindow, step: int, progress: float) -> Tensor:
        seed = step * self._context.world_size + self._context.rank
        torch.manual_seed(seed)
        losses = module(window.sample_batch(self._recipe.batch_size, np.random.default_rng(seed)), progress)
        module.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        factor = compute_rate_factor(self._recipe, step, progress, [row["loss"] for row in self._history])
        for group, initial_rate in self._groups:
            group["lr"] = initial_rate * factor
            nn.utils.clip_grad_norm_(group["params"], 1.0)
        for optimizer in self._optimizers:
            optimizer.step()
        return losses["loss"].detach()

    def _record_checkpoint(self, row: dict[str, float], validation_samples: list[Sample]) -> None:
        is_main = self._context.is_main_process
        self._history.append(
            self._context.all_gather(
                row | self._compute_validation_metrics(validation_samples) if is_main else row
            )[0]
        )
        if is_main:
            self._objective.save_weights(self._weights_path)
            write_history(self._weights_path.parent, self._history)
            save_checkpoint(
                self._checkpoint_path, self._identity, self._objective, self._optimizers, self._history
            )

    @torch.no_grad()
    def _compute_validation_metrics(self, samples: list[Sample]) -> dict[str, float]:
        self._weights_path.parent.mkdir(parents=True, exist_ok=True)
        self._objective.eval()
        batch_count = math.ceil(len(samples) / VALIDATION_BATCH_SIZE)
        rows = []
        for offset in range(batch_count):
            batch = collate_samples(samples[offset::batch_count])
            color, depth = self._objective.complete(batch)
            filled_color, filled_log_depth = resize_image(
                batch.denoiser_input.rendered, color.shape[2:]
            ).split(3, 1)
            fill_errors = compute_errors(
                filled_color.lerp(batch.color, batch.color_mask), filled_log_depth.exp(), batch
            )
            rows.append(
                {key: float(loss) for key, loss in self._objective(batch, 0.0).items()}
                | compute_errors(color, depth, batch)
                | {f"plain_fill_{key}": error for key, error in fill_errors.items()}
            )
        write_samples(self._weights_path.parent, color, depth, batch)
        self._objective.train()
        return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


def _get_window_capacity(device: torch.device) -> int:
    if device.type != "cuda":
        return CPU_WINDOW_CAPACITY
    return int(GPU_WINDOW_FRACTION * torch.cuda.get_device_properties(device).total_memory / SHARD_BYTE_COUNT)
