from itertools import islice

import numpy as np
import pytest

from core.training.batch import collate_samples
from core.training.sample_generation import generate_samples
from core.training.sources import sample_procedural_room, sample_scan, sample_unposed_frame
from tests.support.analytic_scene import create_camera, create_scene, render_frame

SOURCES = {
    "scan": lambda rng: sample_scan(create_scene([create_camera((x, 0.7, 1.5)) for x in (1, 2, 3, 4)]), rng),
    "unposed frame": lambda rng: sample_unposed_frame(render_frame(create_camera((1, 0.7, 1.5))), rng),
    "procedural room": lambda rng: sample_procedural_room([], rng),
}


@pytest.mark.parametrize("source", SOURCES)
def test_augmented_samples_have_holes_and_match_ground_truth_elsewhere(source):
    rng = np.random.default_rng(1)
    batch = collate_samples(list(islice(generate_samples(next(SOURCES[source](rng)), 0.3), 3)), rng)
    valid_mask = batch.color_mask * batch.depth_mask * batch.true_depth_mask > 0
    assert batch.denoiser_input.compute_features().isfinite().all()
    assert 0.3 < valid_mask.float().mean() < 1
    assert (batch.color - batch.true_color).abs().amax(1, keepdim=True)[valid_mask].median() < 0.04
    assert (batch.depth / batch.true_depth - 1).abs()[valid_mask].median() < 0.02
