"""User-facing errors, and the reasons for which a scan's frame is skipped."""

from enum import Enum, auto


class InputError(Exception):
    """Invalid user input. The message is one line that names the input, the cause and the remedy."""


class SkipReason(Enum):
    TRACKING_LOST = auto()  # the stored pose is not finite
    INVALID_POSE = auto()  # the pose cannot be parsed, is not rigid or is out of range
    INCONSISTENT_POSE = auto()  # the pose contradicts the overlapping frames
    MISSING_DATA = auto()  # no color, depth, mask or pose is paired with the frame
    UNREADABLE = auto()  # a file is corrupt or has an unsupported format
    NO_DEPTH = auto()  # the depth image has no valid pixel
    NO_INTRINSICS = auto()
