import torch

from core.rendering.free_space import FIRST_EXIT, OCCLUDED_FRACTION, UNOBSERVED_FRACTION, trace_free_space
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import prepare_reference
from tests.support.analytic_scene import create_camera, render_frame

CAMERA = create_camera((1.0, 0.6, 1.5))


def trace_rays(camera, depth_scale):
    reference_set = ReferenceSet([prepare_reference(render_frame(CAMERA))], torch.device("cpu"))
    depth = torch.tensor(render_frame(camera).depth * depth_scale, dtype=torch.float32)
    return (
        trace_free_space(reference_set, reference_set.build_table(camera), camera.intrinsics, depth)
        .flatten(1)
        .median(1)
        .values
    )


def test_trace_free_space_finds_exit_at_surface():
    cues = trace_rays(CAMERA, 1)
    assert cues[FIRST_EXIT].abs() < 0.03
    assert cues[[OCCLUDED_FRACTION, UNOBSERVED_FRACTION]].max() == 0


def test_trace_free_space_marks_depth_behind_surface_occluded():
    cues = trace_rays(CAMERA, 2)
    assert abs(cues[FIRST_EXIT].exp() - 0.5) < 0.02
    assert abs(cues[OCCLUDED_FRACTION] - 0.45) < 0.08


def test_trace_free_space_marks_rays_outside_frustum_unobserved():
    assert trace_rays(create_camera((3, 0.5, 1.5), (5, 0.3, 1.5)), 1)[UNOBSERVED_FRACTION] > 0.7
