import imageio.v3 as iio
import numpy as np
import pytest

from core.errors import InputError
from core.geometry.intrinsics import Intrinsics
from core.training.unposed_frames import is_unposed_directory, list_unposed_frames, read_unposed_frame


def test_read_unposed_frame_parses_csv_intrinsics_and_names_invalid_ones(tmp_path):
    images = {"color": np.zeros((6, 8, 3), np.uint8), "depth": np.full((6, 8), 1000, np.uint16)}
    for directory, image in images.items():
        (tmp_path / directory).mkdir()
        iio.imwrite(tmp_path / directory / "0.png", image)

    (tmp_path / "intrinsic.txt").write_bytes("9,0,3.5\r\n0,10,2.5\r\n0,0,1\r\n".encode("utf-8-sig"))
    assert read_unposed_frame(tmp_path / "color/0.png").color_camera.intrinsics == Intrinsics(
        8, 6, 9, 10, 3.5, 2.5
    )

    (tmp_path / "intrinsic.txt").write_text("9 10 3.5")
    with pytest.raises(InputError, match=r"intrinsic\.txt: .*not 3 numbers"):
        read_unposed_frame(tmp_path / "color/0.png")


def test_list_unposed_frames_ignores_letter_case_and_windows_files(tmp_path):
    images = {"Color": np.zeros((6, 8, 3), np.uint8), "Depth": np.full((6, 8), 1000, np.uint16)}
    for directory, image in images.items():
        (tmp_path / directory).mkdir()
        iio.imwrite(tmp_path / directory / "0.png", image)
        (tmp_path / directory / "Thumbs.db").touch()
    (tmp_path / "desktop.ini").touch()
    (tmp_path / "Intrinsic.txt").write_text("9,25;0;3,5\n0\t1,0E+1\t2,5\n0, 0, 1\n")

    assert is_unposed_directory(tmp_path)
    (frame,) = map(read_unposed_frame, list_unposed_frames(tmp_path))
    assert frame.color_camera.intrinsics == Intrinsics(8, 6, 9.25, 10, 3.5, 2.5)
