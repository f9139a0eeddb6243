import numpy as np
import pytest

from core.errors import InputError
from core.io.video_reader import VideoReader
from tests.support.phone_scan_writers import write_video
from tests.support.scan_writers import create_frames, write_file


@pytest.mark.parametrize("name", ["video.mp4", "video.mkv"])
def test_video_reader_decodes_frames_in_any_order(tmp_path, name):
    images = np.array([frame.color for frame in create_frames(14)])
    write_video(tmp_path / name, images)
    video = VideoReader(tmp_path / name)
    for index in (13, 0, 7, 6, 12, 1, 13, 2, 3, 11):
        assert np.abs(images.astype(int) - video.read_frame(index)).mean(axis=(1, 2, 3)).argmin() == index
    assert video.read_frame(5, 48).shape == (32, 48, 3)


def test_video_reader_names_a_corrupt_file(tmp_path):
    with pytest.raises(InputError, match=r"rgb\.mp4: cannot be read as video"):
        VideoReader(write_file(tmp_path / "rgb.mp4", b"not a video"))
