"""One step of the `paper` preset beside the direct transcription of its equations."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import create_paper_case
from benchmarks.reference_objective import ReferenceObjective
from benchmarks.rows import Row, measure_seconds
from core.cli.console import download_with_progress
from core.datasets.loader import load_scene
from core.models.pretrained_weights import VGG16
from core.models.serialization import load_denoiser
from core.models.vgg16 import VGG16Features
from core.progress import run_to_completion
from core.runtime.device import select_device
from core.synthesis.config import PaperObjectiveConfig
from core.synthesis.frame_source import FrameSource
from core.synthesis.latent_optimization import compute_loss_and_gradients, encode_views
from core.synthesis.objectives.factory import create_objective
from core.synthesis.partial_rendering import compute_denoiser_size, render_targets
from core.synthesis.target_loading import TargetLoader
from resources import DEFAULT_WEIGHTS_PATH


def measure_rows(scene_path: Path, device_name: str) -> Iterator[Row]:
    download_with_progress(VGG16, "try again later")
    scene, device, config = load_scene(scene_path), select_device(device_name), PaperObjectiveConfig()
    reference_ids, cameras = create_paper_case(scene)
    loader, denoiser = TargetLoader(FrameSource(scene)), load_denoiser(DEFAULT_WEIGHTS_PATH, device)
    targets = [loader.load_target(camera, reference_ids, {}, device) for camera in cameras]
    batch = run_to_completion(render_targets([targets], compute_denoiser_size(cameras), config))
    latents = encode_views(denoiser, batch.denoiser_input)
    objective = create_objective(config, latents, batch.compositors, batch.reference_data)
    oracle = ReferenceObjective(denoiser, batch, VGG16Features(device).extract_style_features)
    residuals = latents.create_residuals()
    # Reading a gradient synchronizes the GPU.
    step_seconds = measure_seconds(
        lambda: float(compute_loss_and_gradients(latents, objective, residuals)[1][0].sum())
    )
    oracle_seconds = measure_seconds(
        lambda: float(oracle.compute_loss_and_gradients(residuals)[1][0].sum()), 2
    )
    yield Row("`paper`, one step, 8 views", step_seconds, "s", "Direct transcription", oracle_seconds, 2)
