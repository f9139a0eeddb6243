import pytest
import torch
from numpy.testing import assert_allclose

from core.synthesis import batching
from core.synthesis.config import CompletionSettings
from core.synthesis.engine import Engine
from core.synthesis.types import CompletionRequest, collect_views
from tests.support.analytic_scene import INTRINSICS, create_camera, create_scene


@pytest.mark.parametrize("max_batch_size, expected", [(None, [2, 1, 1, 8, 1]), (1, [1] * 13)])
def test_iterate_batches_splits_by_size_and_pixel_count(max_batch_size, expected, monkeypatch):
    monkeypatch.setitem(batching.MAX_BATCH_PIXEL_COUNTS, "cpu", 2 * 40 * 30)
    monkeypatch.setitem(batching.MAX_BATCH_SIZES, "cpu", 8)
    sizes = [(40, 30)] * 3 + [(400, 300)] + [(4, 3)] * 9
    cameras = [create_camera((1, 0.6, 1.5), intrinsics=INTRINSICS.resize(*size)) for size in sizes]

    batches = batching.iterate_batches(cameras, lambda camera: camera, torch.device("cpu"), max_batch_size)

    assert list(map(len, batches)) == expected


def test_batched_views_equal_unbatched_views(monkeypatch):
    engine = Engine(create_scene([create_camera((x, 0.6, 1.5)) for x in (1.0, 2.5)]))
    cameras = [create_camera((x, 0.9, 1.3), intrinsics=INTRINSICS.resize(64, 48)) for x in (0.7, 1.8, 3.0)]
    request = CompletionRequest.from_cameras(cameras, CompletionSettings(device="cpu"))
    batched_views = collect_views(engine.complete(request))
    monkeypatch.setitem(batching.MAX_BATCH_SIZES, "cpu", 1)

    for actual, expected in zip(batched_views, collect_views(engine.complete(request)), strict=True):
        assert_allclose(actual.color.astype(int), expected.color, atol=1)
        assert_allclose(actual.depth, expected.depth, atol=1e-3)
