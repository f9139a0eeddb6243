from contextlib import closing

import numpy as np
from numpy.testing import assert_array_equal

from core.io.view_store import ViewStore
from core.structures.rendered_view import RenderedView


def test_view_store_interleaves_reads_and_writes_without_visible_files(tmp_path):
    depths = np.random.default_rng(0).random((3, 4, 5), np.float32)

    with closing(ViewStore(tmp_path)) as store:
        for key, depth in enumerate(depths):
            store.write_view(key, RenderedView(None, None, depth, None, None))
            store.read_view(0)
        actual = [store.read_view(key).depth for key in range(3)]

    assert_array_equal(actual, depths)
    assert not list(tmp_path.iterdir())
