"""Recognizing the columns of a pose table by their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.errors import InputError

# A unit is written after the name: `x [mm]`, `x (mm)` or `x_mm`.
_UNIT = re.compile(r"[\[(]([^\])]*)[\])]\s*$|(?<=[xyz])[_ ](mm|cm|m)$")
_METERS_PER_UNIT = {"mm": 0.001, "cm": 0.01, "in": 0.0254, "ft": 0.3048}
# Prefixes before the axis letter, as in `tx`, `Pos x`, ROS's `field.pose.position.x` and EuRoC's `p_RS_R_x`.
_POSITION_PREFIX = r"|t|p|c|cam|camera|pose|prsr|.*(pos|position|trans|translation|loc|location)"
_QUATERNION_PREFIX = r"q|r|o|qrs|poseq|.*(rot|rotation|quat|quaternion|ori|orientation)"
_FRAME_ID_NAME = r"(frame|image|img|node|keyframe)(id|idx|index|count|no|num|number)?|id|idx|index"
_TIMESTAMP_NAME = r"t|ts|stamp|time.*|.*timestamp"
_NAME_COLUMN_NAME = (
    r"(camera|image|img|file|frame|view)?(name|label|path)|camera|file|image|img|frame|view|id"
)


@dataclass(frozen=True)
class PoseColumns:
    """Column indices of a table."""

    names: tuple[str, ...]  # normalized
    position: tuple[int, ...]  # x, y, z
    quaternion: tuple[int, ...]  # x, y, z, w
    meters_per_unit: tuple[float, ...]  # of each position column
    frame_id: int | None
    timestamp: int | None
    name: int | None


def normalize_column_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", _UNIT.sub("", heading.strip().lower()))


def is_known_column(heading: str) -> bool:
    pose_name = f"({_POSITION_PREFIX}|{_QUATERNION_PREFIX})[xyzw]|q[0-4]"
    pattern = "|".join((pose_name, _FRAME_ID_NAME, _TIMESTAMP_NAME, _NAME_COLUMN_NAME))
    return re.fullmatch(pattern, normalize_column_name(heading)) is not None


def find_pose_columns(headings: Sequence[str]) -> PoseColumns | None:
    """Return None unless the headings name a position and a quaternion."""
    names = tuple(map(normalize_column_name, headings))
    positions = _find_column_groups(names, _POSITION_PREFIX, "xyz")
    quaternions = _find_quaternion_groups(names)
    if not positions or not quaternions:
        return None
    for groups in (positions, quaternions):
        if len(groups) > 1:
            first, second = (headings[group[0]].strip() for group in groups[:2])
            raise InputError(f"the columns {first!r} and {second!r} are ambiguous: keep one pose per row")
    for index in (*positions[0], *quaternions[0]):
        if names.count(names[index]) > 1:
            raise InputError(f"the column {headings[index].strip()!r} appears twice: keep one pose per row")

    def find_column(pattern: str) -> int | None:
        return next((index for index, name in enumerate(names) if re.fullmatch(pattern, name)), None)

    name_column = find_column(".*name")
    return PoseColumns(
        names=names,
        position=positions[0],
        quaternion=quaternions[0],
        meters_per_unit=tuple(_parse_length_unit(headings[index]) for index in positions[0]),
        frame_id=find_column(_FRAME_ID_NAME),
        timestamp=find_column(_TIMESTAMP_NAME),
        name=find_column(_NAME_COLUMN_NAME) if name_column is None else name_column,
    )


def _find_column_groups(names: Sequence[str], prefix_pattern: str, axes: str) -> list[tuple[int, ...]]:
    """Return the column indices of each prefix that occurs with all of `axes`."""
    prefixes = dict.fromkeys(name[:-1] for name in names if re.fullmatch(f"({prefix_pattern})x", name))
    return [
        tuple(names.index(prefix + axis) for axis in axes)
        for prefix in prefixes
        if all(prefix + axis in names for axis in axes)
    ]


def _find_quaternion_groups(names: Sequence[str]) -> list[tuple[int, ...]]:
    if groups := _find_column_groups(names, _QUATERNION_PREFIX, "xyzw"):
        return groups
    for xyzw_names in (("qx", "qy", "qz", "w"), ("q1", "q2", "q3", "q0")):
        if all(name in names for name in xyzw_names):
            return [tuple(map(names.index, xyzw_names))]
    return []


def _parse_length_unit(heading: str) -> float:
    match = _UNIT.search(heading.strip().lower())
    return _METERS_PER_UNIT.get((match[1] or match[2] or "").strip(), 1.0) if match else 1.0
