import csv
from math import nan

from core.export.score_table import ScoreColumn, ScoreRow, ScoreTable, compute_mean_rows, write_score_csv

COLUMNS = [ScoreColumn("psnr_db", "PSNR (dB)", ".2f"), ScoreColumn("lpips", "LPIPS", ".3f")]
ROWS = [
    ScoreRow("=1+1", 'Sofa, "é"', 3, True, {"psnr_db": 20.0, "lpips": nan}),
    ScoreRow("=1+1", "Door", 5, True, {"psnr_db": 25.0, "lpips": 0.5}),
]


def test_compute_mean_rows_ignores_undefined_scores():
    (mean_row,) = compute_mean_rows(ROWS)
    assert mean_row.scores == {"psnr_db": 22.5, "lpips": 0.5}


def test_write_score_csv_keeps_names_as_text(tmp_path):
    write_score_csv(tmp_path / "scores.csv", ScoreTable(COLUMNS, [ROWS[0], *compute_mean_rows(ROWS)]))
    assert list(csv.reader((tmp_path / "scores.csv").read_text("utf-8").splitlines())) == [
        ["run", "view", "frame", "held_out", "psnr_db", "lpips"],
        ["'=1+1", 'Sofa, "é"', "3", "true", "20", ""],
        ["'=1+1", "Mean", "", "true", "22.5", "0.5"],
    ]
