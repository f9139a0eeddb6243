import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from core.datasets.loader import load_scene
from core.errors import InputError
from core.export.exporter import ExportOptions, ViewMetadata, export_views
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.io.manifest import read_manifest
from core.synthesis.config import CompletionSettings
from tests.support.scan_writers import INTRINSICS, create_completed_view, get_frame_pose, render_room

# Never regenerate it: it represents the exports that users have stored.
VERSION_1_DIRECTORY = Path(__file__).parent / "version-1"
ADDED_KEYS = {
    *("scene_fingerprint", "layout", "depth_scale", "depth_scale_from", "intrinsics_from", "poses_from"),
    *("pose_convention", "pose_offset", "pose_scale", "floor_plane", "notes"),
}
ADDED_VIEW_KEYS = {"name", "camera_index", "source_frame", "mean_confidence", "references", "finished"}


@pytest.fixture
def export_manifest(scan_directory, tmp_path):
    """Return a function that exports one view for each ViewMetadata, and returns the manifest."""

    def export(*metadata_list, **options):
        views = [(create_completed_view(0), metadata) for metadata in metadata_list]
        list(
            export_views(
                views, len(views), tmp_path / "out", load_scene(scan_directory), ExportOptions(**options)
            )
        )
        return read_manifest(tmp_path / "out")

    return export


def test_write_manifest_matches_golden_keys(export_manifest, tmp_path):
    expected = json.loads((VERSION_1_DIRECTORY / "manifest.json").read_text())
    export_manifest(ViewMetadata())
    actual = json.loads((tmp_path / "out/manifest.json").read_text())
    assert actual.keys() == expected.keys() | ADDED_KEYS
    assert actual["views"][0].keys() == expected["views"][0].keys() | ADDED_VIEW_KEYS
    assert (actual["version"], actual["settings"]) == (expected["version"], expected["settings"])


def test_write_manifest_lists_settings_and_references_per_view(export_manifest):
    common = ViewMetadata(settings=CompletionSettings(), reference_ids=np.array([2, 1]))
    manifest = export_manifest(
        common, replace(common, settings=CompletionSettings("draft"), reference_ids=(3,)), common
    )
    assert [view.get("settings", manifest["settings"])["preset"] for view in manifest["views"]] == [
        "standard",
        "draft",
        "standard",
    ]
    assert [view["references"] for view in manifest["views"]] == [[1, 2], [3], [1, 2]]
    assert manifest["references"] == [1, 2, 3]


def test_write_manifest_records_floor_plane_and_depth_scale(export_manifest):
    manifest = export_manifest(ViewMetadata())
    np.testing.assert_allclose(manifest["floor_plane"], [0, 0, 1, 0], atol=0.02)
    assert manifest["depth_scale"] == 1000


def test_write_manifest_contains_no_absolute_paths(export_manifest, scan_directory, tmp_path):
    metadata = ViewMetadata(settings=CompletionSettings(weights=tmp_path / "mine.safetensors"))
    manifest = export_manifest(metadata, warnings=[f"{scan_directory / 'pose'} has a gap."])
    assert manifest["settings"]["weights"] == "mine.safetensors"
    assert manifest["notes"][-1] == f"{Path('scan/pose')} has a gap."
    assert tmp_path.name not in json.dumps(manifest)


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [({"version": 99}, "update PerspectiveNet"), ({"views": [{}]}, r"views\[0\]")],
)
def test_read_manifest_rejects_invalid_content(tmp_path, changes, expected_message):
    path = Path(shutil.copy(VERSION_1_DIRECTORY / "manifest.json", tmp_path))
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(InputError, match=expected_message):
        read_manifest(tmp_path)


@pytest.mark.parametrize(
    ("frame_id", "camera"),
    [
        (0, Camera(INTRINSICS.scale(0.5), get_frame_pose(0))),
        (1, Camera(Intrinsics(24, 36, 30.0, 33.0, 10.0, 19.5), get_frame_pose(2))),
    ],
)
def test_load_scene_reads_version_1_export(frame_id, camera):
    frame = load_scene(VERSION_1_DIRECTORY).read_frame(frame_id)
    expected_color, expected_depth = render_room(camera)
    np.testing.assert_allclose(frame.depth_camera.intrinsics.matrix, camera.intrinsics.matrix)
    np.testing.assert_allclose(frame.depth_camera.world_from_camera, camera.world_from_camera, atol=1e-8)
    np.testing.assert_allclose(frame.color, expected_color, atol=1)
    np.testing.assert_allclose(frame.depth, expected_depth, atol=1e-3)
    assert frame.inpainted_mask[:, :5].all()
    assert not frame.inpainted_mask[:, 5:].any()
