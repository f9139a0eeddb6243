import errno
import json
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from core.datasets.loader import load_scene
from core.errors import InputError
from core.export.formats import EXPORT_FORMATS, ExportFormat
from core.export.output_directory import ExportExistsError
from core.geometry.intrinsics import Intrinsics
from tests.support.scan_writers import INTRINSICS, create_completed_view, intrinsics_to_matrix4, write_file

KILLED_EXPORT_SCRIPT = """
import os, sys
from pathlib import Path
from core.datasets.loader import load_scene
from core.export.exporter import Exporter, ExportOptions, ViewMetadata
from tests.support.scan_writers import create_completed_view
scan_path, output_directory = map(Path, sys.argv[1:])
with Exporter(output_directory, load_scene(scan_path), 1, ExportOptions(overwrite=True)) as exporter:
    exporter.add_view(0, create_completed_view(5), ViewMetadata())
    os._exit(9)
"""


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def previous_export(start_export, tmp_path):
    list(start_export(tmp_path / "out", formats=["cloud"]))
    return tmp_path / "out"


def test_export_views_creates_directory_at_last_event(start_export, tmp_path):
    directory = tmp_path / "new/nested/out"
    fractions, exists_flags = zip(
        *((event.fraction, directory.exists()) for event in start_export(directory, formats=["cloud"])),
        strict=True,
    )
    assert list(fractions) == sorted(fractions)
    assert exists_flags == (False,) * (len(fractions) - 1) + (True,)


@pytest.mark.parametrize("event_count", [1, 2, 7])
@pytest.mark.parametrize("name", ["out", "new/out"])
def test_export_views_leaves_nothing_when_closed(start_export, previous_export, tmp_path, event_count, name):
    expected_tree, job = read_tree(tmp_path), start_export(tmp_path / name, formats=["cloud"], overwrite=True)
    list(islice(job, event_count))
    job.close()
    assert read_tree(tmp_path) == expected_tree


def test_export_views_accepts_empty_directory(start_export, tmp_path):
    (tmp_path / "out").mkdir()
    list(start_export(tmp_path / "out"))
    assert load_scene(tmp_path / "out").frame_ids == [0, 1, 2]
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "out/intrinsic/intrinsic_depth.txt"), intrinsics_to_matrix4(INTRINSICS)
    )


def test_export_views_requires_overwrite_to_replace(start_export, previous_export):
    with pytest.raises(ExportExistsError):
        list(start_export(previous_export))


def test_export_views_replaces_whole_previous_export(start_export, previous_export, tmp_path):
    list(start_export(previous_export, [create_completed_view(0)], overwrite=True))
    assert [path.name for path in (previous_export / "color").iterdir()] == ["0.png"]
    assert not (previous_export / "cloud.ply").exists()
    assert {path.name for path in tmp_path.iterdir()} == {"scan", "out"}


@pytest.mark.parametrize("name", ["out/notes.txt", "out/color/retouched.png", "other/manifest.json", "file"])
def test_export_views_never_replaces_foreign_file(start_export, previous_export, tmp_path, name):
    write_file(tmp_path / name, b"{}")
    expected_tree = read_tree(tmp_path)
    with pytest.raises(InputError, match="name a new directory"):
        list(start_export(tmp_path / Path(name).parts[0], overwrite=True))
    assert read_tree(tmp_path) == expected_tree


def test_export_views_keeps_file_created_during_export(start_export, tmp_path):
    job = start_export(tmp_path / "out", overwrite=True)
    next(job)
    write_file(tmp_path / "out/thesis.tex", "mine")
    with pytest.raises(InputError, match=r"thesis\.tex"):
        list(job)
    assert (tmp_path / "out/thesis.tex").read_text() == "mine"


def test_export_views_keeps_previous_export_on_full_disk(
    start_export, previous_export, tmp_path, monkeypatch
):
    def raise_disk_full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    expected_tree = read_tree(tmp_path)
    monkeypatch.setattr("PIL.Image.Image.save", raise_disk_full)
    with pytest.raises(InputError, match="nothing was exported: No space left"):
        list(start_export(previous_export, overwrite=True))
    assert read_tree(tmp_path) == expected_tree


def test_export_views_restores_previous_export_if_rename_fails(
    start_export, previous_export, tmp_path, monkeypatch
):
    def rename_unless_partial(path, target, rename=Path.rename):
        if path.suffix == ".partial":
            raise PermissionError(errno.EACCES, "Permission denied")
        return rename(path, target)

    expected_tree = read_tree(tmp_path)
    monkeypatch.setattr(Path, "rename", rename_unless_partial)
    with pytest.raises(InputError):
        list(start_export(previous_export, overwrite=True))
    assert read_tree(tmp_path) == expected_tree


def test_export_views_recovers_from_killed_export(
    start_export, scan_directory, previous_export, pytestconfig
):
    expected_tree = read_tree(previous_export)
    command = sys.executable, "-c", KILLED_EXPORT_SCRIPT, scan_directory, previous_export
    assert subprocess.call(command, cwd=pytestconfig.rootpath) == 9
    assert read_tree(previous_export) == expected_tree
    assert list(previous_export.parent.glob("*.partial"))
    list(start_export(previous_export, overwrite=True))
    assert not list(previous_export.parent.glob("*.partial"))


def test_export_views_rejects_nan(start_export, tmp_path):
    view = create_completed_view(0)
    view.depth[5, 5] = np.nan
    with pytest.raises(InputError, match="view 0"):
        list(start_export(tmp_path / "out", [view]))


def test_export_views_writes_out_of_range_depth_as_unknown(start_export, tmp_path):
    view = create_completed_view(0)
    view.depth[0, -3:] = 100, 65.5, 0.0001
    warnings = [event.value for event in start_export(tmp_path / "out", [view]) if event.value]
    assert np.asarray(Image.open(tmp_path / "out/depth/0.png"))[0, -3:].tolist() == [0, 65500, 1]
    assert np.asarray(Image.open(tmp_path / "out/confidence/0.png"))[0, -3] == 0
    assert "65.534 m" in warnings[0]
    assert warnings[0] in json.loads((tmp_path / "out/manifest.json").read_text())["notes"]


def test_export_views_keeps_views_if_mesh_is_empty(start_export, tmp_path):
    view = create_completed_view(0, Intrinsics.from_focal_length(1, 1, 900))
    with pytest.raises(InputError, match=r"the views were exported .* mesh format failed"):
        list(start_export(tmp_path / "out", [view], formats=["mesh", "figure"]))
    assert (tmp_path / "out/color/0.png").is_file()
    assert (tmp_path / "out/figure.png").is_file()


def test_export_views_keeps_views_if_format_runs_out_of_memory(start_export, tmp_path, monkeypatch):
    def write_then_fail(_views, directory):
        yield 0.5
        (directory / "cloud.ply").write_text("truncated")
        raise MemoryError

    monkeypatch.setitem(EXPORT_FORMATS, "cloud", ExportFormat("", "", write_then_fail))
    with pytest.raises(InputError, match="cloud format failed: out of memory"):
        list(start_export(tmp_path / "out", formats=["cloud"]))
    assert load_scene(tmp_path / "out").frame_ids == [0, 1, 2]
    assert not (tmp_path / "out/cloud.ply").exists()
