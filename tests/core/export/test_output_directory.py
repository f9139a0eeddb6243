import pytest

from core.datasets.loader import load_scene
from core.errors import InputError
from core.export.output_directory import check_output_directory


@pytest.mark.parametrize("name", ["scan", "scan/out", "scan/color/a/b", "link/out", "other/../scan/out", "."])
def test_check_output_directory_rejects_overlap_with_scan(scan_directory, tmp_path, name):
    (tmp_path / "link").symlink_to(scan_directory)
    with pytest.raises(InputError, match="the scan"):
        check_output_directory(tmp_path / name, load_scene(scan_directory), overwrite=True)


def test_check_output_directory_rejects_export_opened_as_scan(start_export, tmp_path):
    list(start_export(tmp_path / "out"))
    with pytest.raises(InputError, match="the scan"):
        check_output_directory(tmp_path / "out", load_scene(tmp_path / "out"), overwrite=True)
