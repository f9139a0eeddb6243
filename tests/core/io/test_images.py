import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from core.errors import InputError
from core.io.images import read_color, read_depth
from tests.support.scan_writers import create_frames, encode_image, write_file


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_read_color_converts_any_png_mode_to_rgb(tmp_path, mode):
    image = Image.fromarray(create_frames()[0].color).convert(mode)
    image.save(tmp_path / "color.png")
    assert_array_equal(read_color(tmp_path / "color.png"), image.convert("RGB"))


def test_read_color_scales_16_bit_gray():
    assert_array_equal(read_color(encode_image(np.full((2, 2), 0x8000, np.uint16), "PNG")), 128)


@pytest.mark.parametrize(("min_width", "expected_width"), [(None, 96), (49, 96), (48, 48), (24, 24), (1, 12)])
def test_read_color_downscales_jpeg_to_the_minimum_width(min_width, expected_width):
    assert read_color(encode_image(create_frames()[0].color), min_width).shape[1] == expected_width


def test_read_color_rejects_other_formats():
    with pytest.raises(InputError, match="not an image"):
        read_color(encode_image(create_frames()[0].color, "GIF"))


@pytest.mark.parametrize("max_value", [10000, 65535])
def test_read_depth_does_not_rescale_pgm_samples(max_value):
    content = (
        f"P5\n# depth shift is 1000\n2 1\n{max_value}\n".encode() + np.array([1881, 10], ">u2").tobytes()
    )
    assert_array_equal(read_depth(content), [[1881, 10]])


def test_read_depth_never_unpickles(tmp_path, monkeypatch):
    path = write_file(tmp_path / "depth.npy", np.full((64, 96), None))
    monkeypatch.setattr("pickle.load", lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(InputError, match=r"depth\.npy"):
        read_depth(path)
