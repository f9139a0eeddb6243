import pytest
import torch

from benchmarks.reference_objective import ReferenceObjective
from core.models.serialization import load_denoiser
from core.models.vgg16 import VGG16Features
from core.progress import run_to_completion
from core.runtime import device
from core.synthesis.config import PaperObjectiveConfig
from core.synthesis.frame_source import FrameSource
from core.synthesis.latent_optimization import compute_loss_and_gradients, encode_views
from core.synthesis.objectives.factory import create_objective
from core.synthesis.partial_rendering import render_targets
from core.synthesis.target_loading import TargetLoader
from resources import DEFAULT_WEIGHTS_PATH
from tests.support.analytic_scene import create_scene
from tests.support.completion import CAMERAS, REFERENCE_CAMERAS

CPU = torch.device("cpu")


@pytest.mark.parametrize("max_stored_activation_count", [8, 1])
def test_paper_objective_matches_transcribed_equations(max_stored_activation_count, small_vgg, monkeypatch):
    monkeypatch.setattr(device, "supports_bfloat16", lambda _: False)
    config, denoiser = (
        PaperObjectiveConfig(max_stored_activation_count),
        load_denoiser(DEFAULT_WEIGHTS_PATH, CPU),
    )
    loader = TargetLoader(FrameSource(create_scene(REFERENCE_CAMERAS)))
    targets = [loader.load_target(camera, (0, 1), {}, CPU) for camera in CAMERAS[::2]]
    batch = run_to_completion(render_targets([targets], (60, 80), config))
    latents = encode_views(denoiser, batch.denoiser_input)
    objective = create_objective(config, latents, batch.compositors, batch.reference_data)
    residuals = latents.create_residuals()
    torch.manual_seed(0)
    with torch.no_grad():
        for residual in residuals:
            residual.normal_(std=0.05)

    loss, gradients = compute_loss_and_gradients(latents, objective, residuals)
    oracle = ReferenceObjective(denoiser, batch, VGG16Features(CPU).extract_style_features)
    expected_loss, expected_gradients = oracle.compute_loss_and_gradients(residuals)
    assert float(loss) == pytest.approx(float(expected_loss), rel=1e-4)
    # Rounding moves a few points across a pixel boundary.
    for gradient, expected in zip(gradients, expected_gradients, strict=True):
        assert (gradient - expected).norm() < 0.01 * expected.norm()
