import pytest

from core.errors import InputError
from core.rendering.reference_cache import ReferenceCache
from tests.support.analytic_scene import create_scene
from tests.support.completion import CAMERAS


def test_load_references_reuses_prepared_frames():
    cache = ReferenceCache(create_scene(CAMERAS))
    first_reference = cache.load_references([0, 1], CAMERAS[0], {})[1]
    assert cache.load_references([1, 2], CAMERAS[2], {})[1] is first_reference


def test_load_references_names_unusable_frame():
    with pytest.raises(InputError, match=r"frame 2 .* no depth"):
        ReferenceCache(create_scene(CAMERAS, {2})).load_references([2], CAMERAS[0], {})
