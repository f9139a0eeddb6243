import json
import sys
import weakref
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from PIL import Image

from core.export.exporter import ExportOptions
from core.project.model import create_virtual_cameras
from core.project.project_export import complete_and_export, export_results
from core.synthesis.types import CompletionEvent, CompletionResult, Stage
from tests.support.scan_writers import create_completed_view


def read_views(directory):
    return json.loads((directory / "manifest.json").read_text())["views"]


def test_export_results_omits_stale_result_and_identifies_the_rest(project, results, scene, tmp_path):
    results[2] = replace(results[2], finished=False)
    project = project.with_frame_mask(1, np.ones((4, 4), bool))
    list(export_results(project, results, tmp_path / "out", scene, ExportOptions()))
    (view,) = read_views(tmp_path / "out")
    expected = {
        "name": "Camera 2",
        "camera_index": 1,
        "source_frame": 2,
        "references": [0, 2],
        "finished": False,
    }
    assert view.items() >= expected.items()


def test_export_results_exports_selected_cameras(project, results, scene, tmp_path):
    list(export_results(project, results, tmp_path / "out", scene, ExportOptions(), camera_ids={1}))
    assert [view["name"] for view in read_views(tmp_path / "out")] == ["Camera 1"]


def test_export_results_uses_up_vector_of_project(project, results, scene, tmp_path):
    list(export_results(replace(project, up=(0, -2, 0)), results, tmp_path / "out", scene, ExportOptions()))
    assert json.loads((tmp_path / "out/manifest.json").read_text())["floor_plane"][:3] == [0, -1, 0]


def test_complete_and_export_reuses_current_results(project, results, scene, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "core.synthesis.engine", None)
    list(complete_and_export(project, results, tmp_path / "out", scene, ExportOptions()))
    np.testing.assert_array_equal(Image.open(tmp_path / "out/color/1.png"), results[2].completed.color)


def test_complete_and_export_replaces_locked_view_of_excluded_frame(project, results, scene, tmp_path):
    results[2].completed.color[:] = 255, 0, 255
    project = replace(project, settings=replace(project.settings, preset="draft", excluded=frozenset({0})))
    list(complete_and_export(project, results, tmp_path / "out", scene, ExportOptions()))
    assert 0 not in read_views(tmp_path / "out")[1]["references"]
    assert not (np.asarray(Image.open(tmp_path / "out/color/1.png")) == (255, 0, 255)).all(axis=2).any()


def test_complete_and_export_releases_written_views(project, scene, tmp_path, monkeypatch):
    color_refs, live_counts = [], []

    def complete(request):
        for index in reversed(range(len(request.views))):
            view = create_completed_view(index % 4)
            color_refs.append(weakref.ref(view.color))
            yield CompletionEvent(
                Stage.COMPOSITING, 0.5, (CompletionResult(index, view, view, view, (0,), True),)
            )
            live_counts.append(sum(ref() is not None for ref in color_refs))

    monkeypatch.setattr(
        "core.project.project_export.create_engine", lambda *_: SimpleNamespace(complete=complete)
    )
    monkeypatch.setattr("core.export.exporter.MAX_QUEUED_PIXEL_COUNT", 0)
    project = replace(project, cameras=create_virtual_cameras([project.cameras[0].camera] * 20))
    list(complete_and_export(project, {}, tmp_path / "out", scene, ExportOptions(["cloud"])))
    assert max(live_counts) <= 3
    np.testing.assert_array_equal(Image.open(tmp_path / "out/color/18.png"), create_completed_view(2).color)
