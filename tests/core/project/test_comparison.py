from dataclasses import replace

import numpy as np
import pytest

from core.export.comparison_figure import MISSING_DATA_GRAY_LEVEL, FigureColumn
from core.project.comparison import compare_with_ground_truth, write_project_figure


def compute_table(project, results, scene, **options):
    *_, last_event = compare_with_ground_truth(project, results, scene, **options)
    return last_event.value


def with_depth_error(results, meters):
    return {
        camera_id: replace(result, completed=replace(result.completed, depth=result.completed.depth + meters))
        for camera_id, result in results.items()
    }


@pytest.fixture
def figure_rows(monkeypatch):
    rows = []
    monkeypatch.setattr(
        "core.project.comparison.write_figure", lambda _path, new_rows, _columns: rows.extend(new_rows)
    )
    return rows


def test_compare_with_ground_truth_lists_views_and_mean_of_each_run(project, results, scene):
    table = compute_table(project.with_run("Offset", with_depth_error(results, 0.05)), results, scene)
    assert [(row.run_name, row.view_name) for row in table.rows] == [
        (run_name, view_name)
        for run_name in ("Current", "Offset")
        for view_name in ("Camera 1", "Camera 2", "Mean")
    ]
    assert [row.scores["depth_mae_m"] for row in table.rows] == pytest.approx([0] * 3 + [0.05] * 3, abs=1e-3)


def test_compare_with_ground_truth_separates_absolute_and_ratio_thresholds(project, results, scene):
    scores = compute_table(project, with_depth_error(results, 0.05), scene).rows[-1].scores
    assert (scores["depth_within_1.25_cm"], scores["depth_ratio_delta1"]) == (0, 1)


def test_compare_with_ground_truth_averages_held_out_views_separately(project, results, scene):
    results[1] = replace(results[1], reference_ids=(3,))
    rows = compute_table(project, results, scene).rows
    assert [(row.is_mean, row.is_held_out) for row in rows] == [
        (False, True),
        (False, False),
        (True, True),
        (True, False),
    ]


def test_compare_with_ground_truth_averages_lpips_map(project, results, scene):
    table = compute_table(project, results, scene, lpips=lambda image, _: np.full(image.shape[:2], 0.25))
    assert table.rows[-1].scores["lpips"] == 0.25


def test_write_project_figure_groups_runs_by_camera(project, results, scene, figure_rows, tmp_path):
    project = project.with_run("Draft", results)
    list(
        write_project_figure(
            tmp_path / "a.png", project, results, scene, [FigureColumn.COMPLETED], camera_ids={2}
        )
    )
    assert [row.label for row in figure_rows] == ["Camera 2 (Current)", "Camera 2 (Draft)"]


def test_write_project_figure_omits_erased_content(project, results, scene, figure_rows, tmp_path):
    results[1] = replace(results[1], reference_ids=(0,))
    full_mask = np.ones((4, 4), bool)
    project = replace(project.with_run("Draft", results), frame_masks={1: full_mask, 2: full_mask})
    list(write_project_figure(tmp_path / "a.png", project, results, scene, list(FigureColumn)))
    assert [row.label for row in figure_rows] == ["Camera 1 (Current)", "Camera 1 (Draft)"]
    assert (figure_rows[0].ground_truth.color == MISSING_DATA_GRAY_LEVEL).all()
    assert not figure_rows[0].ground_truth.depth.any()
