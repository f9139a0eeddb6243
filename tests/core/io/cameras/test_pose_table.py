import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from core.errors import InputError
from core.io.cameras.trajectory_text import read_trajectory
from tests.support.scan_writers import get_frame_pose, pose_to_quaternion, write_file

POSE = get_frame_pose(1)
VALUES = dict(
    zip(
        ("x", "y", "z", "qx", "qy", "qz", "qw"),
        [*POSE[:3, 3].tolist(), *pose_to_quaternion(POSE)],
        strict=True,
    )
)
POSITION = "{x},{y},{z}"
XYZW = "{qx},{qy},{qz},{qw}"
WXYZ = "{qw},{qx},{qy},{qz}"
SPACED_WXYZ_ROW = f"5,{POSITION},{WXYZ}".replace(",", " ")


def read_table(tmp_path, header, *rows):
    text = "\n".join([header, *(row.format(**VALUES) for row in rows)])
    return read_trajectory(write_file(tmp_path / "poses.csv", text))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("# timestamp tx ty tz qw qx qy qz", SPACED_WXYZ_ROW),
        ("# Poses of room 2\n# format: t x y z qw qx qy qz (camera to world)", SPACED_WXYZ_ROW),
        ("# each row is t x y z qw qx qy qz in meters", SPACED_WXYZ_ROW),
        ("# t x y z q0 q1 q2 q3", SPACED_WXYZ_ROW + "  # checked"),
        ("# t x y z qw qx qy qz", f"5,{POSITION},{WXYZ}"),
        ("# x y z qx qy qz qw", f"5,{POSITION},{XYZW}"),
        ("Survey of room 2,,\n\nT,X,Y,Z,QX,QY,QZ,QW", f"5,{POSITION},{XYZW}\n,,,,,,,"),
        ("qw,qx,qy,qz,name,x,y,z", f"{WXYZ},Camera 1,{POSITION}"),
        ("qw,qx,qy,qz,note,x,y,z,score", f"{WXYZ},,{POSITION},0.9"),
        (",name,x,y,z,qx,qy,qz,qw", f'0,"front, door",{POSITION},{XYZW}'),
        ("name x y z qx qy qz qw", '"front door" ' + f"{POSITION},{XYZW}".replace(",", "  ")),
        ("name,x,y,z,qx,qy,qz,qw", f'"front\ndoor",{POSITION},{XYZW}'),
        ("name,x,y,z,qx,qy,qz,qw", f"cam#2,{POSITION},{XYZW}"),
        ("name,x,y,z,qx,qy,qz,qw", f",{POSITION},{XYZW}"),
        ("time,x [m],y [m],z [m],qx,qy,qz,qw", f"2024-05-01 10:00:00,{POSITION},{XYZW}"),
        (
            "#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], "
            "q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z []",
            f"5,{POSITION},{WXYZ}",
        ),
        (
            "%time,pose.position.x,pose.position.y,pose.position.z,"
            "pose.orientation.x,pose.orientation.y,pose.orientation.z,pose.orientation.w",
            f"5,{POSITION},{XYZW}",
        ),
    ],
)
def test_parse_pose_table_reads_columns_by_name(tmp_path, header, row):
    (record,) = read_table(tmp_path, header, row)
    assert_allclose(record.parse_pose(), POSE, atol=1e-9)


@given(
    st.permutations([*VALUES, "note"]),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["", "two words", "7"]),
)
def test_parse_pose_table_accepts_any_column_order(tmp_path_factory, names, delimiter, note):
    cells = [str(VALUES.get(name, note)).replace(".", "." if delimiter == "," else ",") for name in names]
    (record,) = read_table(tmp_path_factory.getbasetemp(), delimiter.join(names), delimiter.join(cells))
    assert_allclose(record.parse_pose(), POSE, atol=1e-9)


def test_parse_pose_table_converts_length_units(tmp_path):
    (record,) = read_table(tmp_path, "x (mm),y_cm,z,qx,qy,qz,qw", "1000,200,3,0,0,0,1")
    assert_allclose(record.parse_pose()[:3, 3], (1, 2, 3))


def test_parse_pose_table_keeps_a_name_that_starts_with_a_hash(tmp_path):
    rows = [f"{name},{POSITION},{XYZW}" for name in ("door", "#2", "sofa")]
    records = read_table(tmp_path, "name,x,y,z,qx,qy,qz,qw", *rows, "# a comment")
    assert [record.name for record in records] == ["door", "#2", "sofa"]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("note x y z qx qy qz qw score", "1 2 3 0 0 0 1 0.9", "the row has 8 cells, but the header has 9"),
        ("x,y,z,qx,qy,qz,qw", "1,,3,0,0,0,1", "the column 'y' is empty"),
        ("x,y,z,qx,qy,qz,qw", "#N/A,2,3,0,0,0,1", "the column 'x' contains '#N/A'"),
        ("# x y z qw qx qy qz", "5 1 2 3 1 0 0 0", "the row has 8 cells, but the header has 7"),
        ("x,y,z,px,py,pz,qx,qy,qz,qw", "1,2,3,4,5,6,0,0,0,1", "'x' and 'px' are ambiguous"),
    ],
)
def test_parse_pose_table_names_the_cause_of_an_error(tmp_path, header, row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_table(tmp_path, header, row)[0].parse_pose()
