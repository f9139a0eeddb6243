import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from core.datasets.loader import load_scene
from tests.support.scan_writers import (
    write_file,
)


@pytest.mark.parametrize("name", ["", "transforms.json", "manifest.json"])
def test_export_reader_marks_inpainted_pixels_from_any_entry_point(tmp_path, pytestconfig, name):
    directory = shutil.copytree(pytestconfig.rootpath / "tests/core/export/version-1", tmp_path / "views")
    write_file(directory / "transforms.json", json.dumps({"frames": []}))
    frame = load_scene(directory / name).read_frame(0)
    assert frame.inpainted_mask.any()
    assert_array_equal(frame.inpainted_mask, np.array(Image.open(directory / "mask/0.png")) == 0)
