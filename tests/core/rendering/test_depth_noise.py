from dataclasses import replace

import numpy as np
import pytest

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.rendering.depth_noise import MIN_DEPTH_NOISE, PRIOR_DEPTH_NOISE, estimate_depth_noise
from core.rendering.reference_view import prepare_reference
from core.structures.scene import RGBDFrame

CAMERA = Camera(Intrinsics.from_focal_length(320, 240, 300), np.eye(4))


def create_wall_frame(depth):
    return RGBDFrame(
        np.full((240, 320, 3), 128, np.uint8), CAMERA, np.full((240, 320), depth, np.float32), CAMERA
    )


@pytest.mark.parametrize(
    "second_depth, expected", [(2.0, MIN_DEPTH_NOISE), (2.08, 0.08 / 2.08**2), (3.0, PRIOR_DEPTH_NOISE)]
)
def test_estimate_depth_noise_measures_residuals_but_not_occlusions(second_depth, expected):
    references = [prepare_reference(create_wall_frame(depth)) for depth in (2.0, second_depth)]

    assert estimate_depth_noise(references) == pytest.approx(expected, abs=5e-4)


def test_estimate_depth_noise_ignores_inpainted_depth():
    inpainted_frame = replace(create_wall_frame(2.08), inpainted_mask=np.ones((240, 320), bool))

    noise = estimate_depth_noise(
        [prepare_reference(create_wall_frame(2.0)), prepare_reference(inpainted_frame)]
    )

    assert noise == pytest.approx(PRIOR_DEPTH_NOISE)
