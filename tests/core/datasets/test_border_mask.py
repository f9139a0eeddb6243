from dataclasses import replace

import numpy as np
import pytest

from core.datasets.border_mask import detect_border_mask
from core.datasets.loader import load_scene
from core.geometry.intrinsics import Intrinsics
from core.image.resampling import resize_nearest
from core.io.images import read_color
from tests.support.scan_writers import create_frames, encode_image, encode_sens, write_file

VGA_INTRINSICS = Intrinsics(640, 480, 577, 577, 319.5, 239.5)


def render_color() -> np.ndarray:
    return create_frames(1, VGA_INTRINSICS)[0].color.copy()


def create_border_mask(shape, max_width: float) -> np.ndarray:
    """Return a border like that of undistortion: widest at the corners, and tapering to zero."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape[:2]), indexing="ij")
    return np.maximum(abs(x), abs(y)) * (1 + max_width / 320 * (x * x + y * y - 1.1)) > 1


@pytest.mark.parametrize("quality", [60, 95])
@pytest.mark.parametrize("max_width", [3, 10])
def test_detect_border_mask_covers_jpeg_ringing(quality, max_width):
    original_color = render_color()
    border_mask = create_border_mask(original_color.shape, max_width)
    color = read_color(encode_image(original_color * ~border_mask[..., None], quality=quality))
    intensity_ratio = color.mean(axis=-1) / read_color(encode_image(original_color, quality=quality)).mean(
        axis=-1
    )
    actual_mask = detect_border_mask(color)
    assert actual_mask[border_mask].all()
    assert intensity_ratio[~actual_mask].min() > 0.8
    assert not actual_mask[16:-16, 16:-16].any()


@pytest.mark.parametrize("min_width", [None, 640, 320, 1])
@pytest.mark.parametrize("max_width", [2, 10])
def test_border_mask_zeroes_depth_at_any_decoded_size(tmp_path, min_width, max_width):
    intrinsics = VGA_INTRINSICS.resize(1296, 968), VGA_INTRINSICS.resize(320, 240)
    (source_frame,) = create_frames(1, *intrinsics)
    border_mask = create_border_mask(source_frame.color.shape, max_width)
    content = encode_sens(
        [replace(source_frame, color=source_frame.color * ~border_mask[..., None])], *intrinsics
    )
    frame = load_scene(write_file(tmp_path / "border.sens", content)).read_frame(0, min_width)
    assert frame.color[~frame.ignore_mask].mean(axis=-1).min() > 60
    assert not frame.depth[resize_nearest(border_mask, frame.depth.shape)].any()
    assert frame.depth[12:-12, 12:-12].all()


@pytest.mark.parametrize("divisor", [1, 20])
def test_detect_border_mask_finds_none_in_a_borderless_image(divisor):
    assert detect_border_mask(render_color() // divisor) is None


def test_detect_border_mask_ignores_a_black_object_at_the_edge():
    color = render_color()
    color[100:, :300] = 0
    assert detect_border_mask(color) is None


def test_detect_border_mask_does_not_extend_into_an_adjacent_black_object():
    color = render_color() * ~create_border_mask((480, 640), 6)[..., None]
    color[100:, :300] = 0
    assert not detect_border_mask(color)[10:-10, 10:-10].any()
