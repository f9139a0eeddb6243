import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from core.errors import InputError
from core.export.video import VideoLayer, check_video_output, render_layer, write_video
from core.structures.rendered_view import RenderedView

COLORS = [(200, 30, 30), (30, 200, 30), (30, 30, 200), (0, 0, 0), (255, 255, 255)]
IMAGES = [np.full((25, 33, 3), color, np.uint8) for color in COLORS]


def test_write_video_round_trips_colors_and_pads_odd_size(tmp_path):
    path = tmp_path / "-é.mp4"

    assert list(write_video(path, IMAGES, fps=12)) == [1, 2, 3, 4, 5]

    with av.open(path) as container:
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
        assert container.streams.video[0].average_rate == 12
    assert frames.shape == (5, 26, 34, 3)
    assert_allclose(frames.mean((1, 2)), COLORS, atol=4)


def test_write_video_tags_bt709_matrix_and_srgb_transfer(tmp_path):
    list(write_video(tmp_path / "a.mp4", IMAGES, fps=12))

    with av.open(tmp_path / "a.mp4") as container:
        codec = container.streams.video[0].cctx
        tags = codec.color_primaries, codec.color_trc, codec.colorspace, codec.color_range
        red_luma = next(container.decode(video=0)).to_ndarray()[0, 0]
    assert tags == (1, 13, 1, 1)  # the code points of ITU-T H.273, then FFmpeg's for limited range
    assert red_luma == pytest.approx(16 + 219 / 255 * np.dot(COLORS[0], (0.2126, 0.7152, 0.0722)), abs=2)


def test_write_video_keeps_previous_file_when_canceled(tmp_path):
    (tmp_path / "a.mp4").write_text("previous")
    job = write_video(tmp_path / "a.mp4", IMAGES, fps=12)

    next(job)
    job.close()

    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_write_video_does_not_report_programming_error_as_input_error(tmp_path):
    with pytest.raises(AttributeError):
        list(write_video(tmp_path / "a.mp4", [None], fps=12))


def test_check_video_output_rejects_oversized_video(tmp_path):
    with pytest.raises(InputError, match="exceeds the limit"):
        check_video_output(tmp_path / "a.mp4", 5000, 5000)


def test_check_video_output_rejects_parent_that_is_a_file(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(InputError, match=r"a\.mp4"):
        check_video_output(tmp_path / "file/a.mp4", 64, 48)


def test_render_layer_draws_inpainted_pixels_white_and_near_depth_bright():
    depth = np.float32([[1, 3]])
    view = RenderedView(None, np.zeros((1, 2, 3), np.uint8), depth, depth < 2, depth)

    near_color, far_color = render_layer(view, VideoLayer.DEPTH, (1, 3))[0]

    assert_array_equal(render_layer(view, VideoLayer.INPAINTED, (1, 3)), [[[0] * 3, [255] * 3]])
    assert near_color.mean() > 2 * far_color.mean()
