import pytest
from numpy.testing import assert_allclose

from core.errors import InputError
from core.io.cameras.trajectory_text import read_pose, read_trajectory
from tests.support.scan_writers import format_tum_row, get_frame_pose, join_values, write_file

POSES = [get_frame_pose(frame_id) for frame_id in range(4)]
TUM_TEXT = "".join(format_tum_row(10 + index, pose) for index, pose in enumerate(POSES))
TUM_ROWS = TUM_TEXT.splitlines()


def parse_poses(tmp_path, content):
    return [record.parse_pose() for record in read_trajectory(write_file(tmp_path / "poses.txt", content))]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(TUM_TEXT, id="tum"),
        pytest.param("My poses\n\n" + TUM_TEXT, id="title"),
        pytest.param(TUM_TEXT.replace("-", "\N{MINUS SIGN}"), id="unicode minus"),
        pytest.param("\n".join(row.split(" ", 1)[1] for row in TUM_ROWS), id="seven values"),
        pytest.param("\n".join(f"{row} 1" for row in TUM_ROWS), id="id last"),
        pytest.param("\n".join(f"1 {row}" for row in TUM_ROWS), id="id first"),
        pytest.param("\n".join(f"rgb/{row}".replace(" ", ".png ", 1) for row in TUM_ROWS), id="image names"),
        pytest.param("\n".join(join_values(pose) for pose in POSES), id="4x4 rows"),
        pytest.param("\n".join(join_values(0.5, pose) for pose in POSES), id="time and 4x4"),
        pytest.param("\n".join(join_values(7, pose[:3]) for pose in POSES), id="id and 3x4"),
        pytest.param(
            "\r\n".join(["# from PowerShell", *map(join_values, POSES)]).encode("utf-16"), id="utf-16"
        ),
        pytest.param("\n".join(join_values(pose[:3]) for pose in POSES), id="3x4 rows"),
        pytest.param("\n".join(join_values(row) for pose in POSES for row in pose), id="4x4 blocks"),
        pytest.param("\n\n".join("\n".join(map(join_values, pose[:3])) for pose in POSES), id="3x4 blocks"),
        pytest.param(
            "\n".join(join_values(row) for pose in POSES for row in (0.5, *pose)), id="time and block"
        ),
    ],
)
def test_read_trajectory_reads_common_formats(tmp_path, content):
    assert_allclose(parse_poses(tmp_path, content), POSES, atol=1e-9)


@pytest.mark.parametrize("row_format", ["{row} {frame_id}", "{frame_id} {row}"])
def test_read_trajectory_finds_the_id_column_of_nine(tmp_path, row_format):
    rows = [row_format.format(row=row, frame_id=3 * index) for index, row in enumerate(TUM_ROWS)]
    records = read_trajectory(write_file(tmp_path / "poses.txt", "\n".join(rows)))
    assert [(record.frame_id, record.timestamp) for record in records] == [(0, 10), (3, 11), (6, 12), (9, 13)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0 0 0 0 0 0 0 1\n1 n/a 0 0 0 0 0 1", "'n/a' is not a number"),
        ("0 0 0 0 0 0 0 1\n" + "#N/A " * 8, "'#N/A' is not a number"),
        ("#N/A " * 8 + "\n0 0 0 0 0 0 0 1", "'#N/A' is not a number"),
        ("0 0 0 0 0 0 0 1\n1 0 0 0 0 0 1", "the pose has 7 values"),
        ("0 0 0 0 0 0 0 2", "quaternion has norm 2"),
        ("a b c w i j k\n0 0 0 1 0 0 0", "must name the columns"),
        ("# t x y z a b c d\n0 0 0 0 1 0 0 0", "must name the columns"),
        ("1 2 3 4 5", "lines of 5 values"),
        ("# no rows", "contains no poses"),
    ],
)
def test_read_trajectory_names_the_cause_of_an_error(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        parse_poses(tmp_path, content)


@pytest.mark.parametrize("header", ["", "# t x y z qx qy qz qw\n"])
@pytest.mark.parametrize("row_count", [301, 100_000])
def test_read_trajectory_rejects_too_many_rows(tmp_path, header, row_count):
    with pytest.raises(InputError, match="limit of 300"):
        read_trajectory(write_file(tmp_path / "poses.txt", header + "0 0 0 0 0 0 0 1\n" * row_count), 300)


def test_read_pose_reads_a_quaternion_row(tmp_path):
    assert_allclose(read_pose(write_file(tmp_path / "0.txt", TUM_ROWS[0])), POSES[0], atol=1e-9)
