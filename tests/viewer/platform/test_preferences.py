from pathlib import Path

import pytest

from viewer.models.display import DisplaySettings, PointColorMode
from viewer.platform.preferences import Preferences

VERSION_1_SETTINGS = """[General]
network=/models/resnet
recent=/scans/a.pnet, /scans/b
theme=light

[layout]
columns=@ByteArray(abc)
"""


def test_preferences_reads_version_1_settings(tmp_path):
    (tmp_path / "settings.ini").write_text(VERSION_1_SETTINGS)
    preferences = Preferences(tmp_path)
    assert preferences.theme == "light"
    assert preferences.recognition_model_directory == Path("/models/resnet")
    assert preferences.recent_paths == [Path("/scans/a.pnet"), Path("/scans/b")]
    assert preferences.get_layout("columns").data() == b"abc"


def test_load_fields_restores_saved_fields(tmp_path):
    expected = DisplaySettings(point_size=2.5, color_mode=PointColorMode.HEIGHT, show_grid=False)
    Preferences(tmp_path).save_fields("display", expected, DisplaySettings())
    assert Preferences(tmp_path).load_fields("display", DisplaySettings()) == expected


@pytest.mark.parametrize("stored_text", ["{", "[1]", '"{\\"point_size\\": \\"big\\", \\"color_mode\\": 3}"'])
def test_load_fields_ignores_corrupted_values(tmp_path, stored_text):
    (tmp_path / "settings.ini").write_text(f"[General]\ndisplay={stored_text}\n")
    assert Preferences(tmp_path).load_fields("display", DisplaySettings()) == DisplaySettings()
