import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image

from core.errors import InputError
from core.localization.query_image import read_query_image
from tests.support.reconstructed_room import INTRINSICS, create_scene

COLOR = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)


@pytest.fixture
def read_image(tmp_path):
    def write_and_read(color=COLOR, orientation=1, focal_millimeters=None, parameters=None):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        if focal_millimeters:
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = focal_millimeters
        Image.fromarray(color).save(tmp_path / "query.png", exif=exif)
        return read_query_image(tmp_path / "query.png", create_scene(), parameters)

    return write_and_read


def test_read_query_image_defaults_to_scan_intrinsics(read_image):
    assert read_image().intrinsics == INTRINSICS.scale(2)


def test_read_query_image_applies_exif_orientation(read_image):
    query = read_image(orientation=6)
    assert_array_equal(query.color, np.rot90(COLOR, -1))
    assert (query.intrinsics.width, query.intrinsics.fx) == (240, 2 * INTRINSICS.fx)


def test_read_query_image_converts_exif_focal_length(read_image):
    assert read_image(focal_millimeters=26).intrinsics.fx == pytest.approx(240.4, abs=0.1)


def test_read_query_image_prefers_given_intrinsics(read_image):
    query = read_image(focal_millimeters=26, parameters=(300, 300, 160, 120))
    assert query.intrinsics.fx == 300
    assert query.has_known_intrinsics


def test_read_query_image_rejects_narrow_image(read_image):
    with pytest.raises(InputError, match="too small or too narrow"):
        read_image(COLOR[:8])
