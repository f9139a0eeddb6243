"""Writing an evaluation's scores.json, CSV, LaTeX table and web page."""

import html
import json
import math
from collections.abc import Sequence
from pathlib import Path

from core.evaluation.protocol import SceneEvaluation, ScoreTable, average_scene_metrics
from core.evaluation.tables import format_csv_table, format_html_table, format_latex_table

STYLE = """body { font: 15px system-ui, sans-serif; margin: 2em; } img { max-width: 100%; }
table { border-collapse: collapse; margin: 1em 0; } td, th { padding: 2px 10px; text-align: right; }
tr:first-child { border-bottom: 1px solid; }"""
LEGEND = """Seen pixels are those of the partial view, and invented pixels its holes. colour_l1 sums the three
channels on a scale of 0 to 255. depth_m is the mean absolute error in meters. delta1 to delta3 are the
fractions of depths within 1.25, 1.56 and 1.95 cm, and ratio_delta1 the fraction within a factor of 1.25.
doubted is the fraction of the depth error in the least confident 10% of pixels. ece is the expected
calibration error of confidence. clash is the fraction of inpainted pixels that reproject inconsistently."""


def get_scene_figure_name(scene_index: int) -> str:
    return f"{scene_index}.jpg"


def write_report(directory: Path, protocol_name: str, evaluations: Sequence[SceneEvaluation]) -> None:
    mean_scores = average_scene_metrics(evaluations)
    named_tables = [("mean", mean_scores), *((result.scene_name, result.scores) for result in evaluations)]
    contents = {
        "scores.json": _format_json(protocol_name, mean_scores, evaluations),
        "scores.csv": format_csv_table(named_tables),
        "table.tex": format_latex_table(mean_scores),
        "index.html": _format_page(protocol_name, mean_scores, evaluations),
    }
    for file_name, text in contents.items():
        (directory / file_name).write_text(text, encoding="utf-8", errors="backslashreplace")


def _format_json(protocol_name: str, mean_scores: ScoreTable, evaluations: Sequence[SceneEvaluation]) -> str:
    scenes = [
        {
            "scene": evaluation.scene_name,
            "references": evaluation.case.reference_ids,
            "targets": evaluation.case.target_ids,
            "scores": _replace_nan(evaluation.scores),
        }
        for evaluation in evaluations
    ]
    return json.dumps(
        {"version": 1, "protocol": protocol_name, "mean": _replace_nan(mean_scores), "scenes": scenes},
        indent=1,
    )


def _format_page(protocol_name: str, mean_scores: ScoreTable, evaluations: Sequence[SceneEvaluation]) -> str:
    lines = [
        f'<!doctype html><meta charset="utf-8"><title>Evaluation</title><style>{STYLE}</style>',
        f"<h1>Mean over the scenes, {protocol_name} protocol</h1><p>{LEGEND}</p>",
        format_html_table(mean_scores),
    ]
    for index, evaluation in enumerate(evaluations):
        lines.append(f"<h2>{html.escape(evaluation.scene_name)}</h2>")
        if evaluation.scores:
            lines.append(
                f"<p>References: {evaluation.case.reference_ids}. Targets: {evaluation.case.target_ids}.</p>"
            )
            lines.append(format_html_table(evaluation.scores))
            lines.append(
                f'<img src="{get_scene_figure_name(index)}" alt="Color and depth by method" loading="lazy">'
            )
        else:
            lines.append("<p>Skipped: no frame qualifies as a target.</p>")
    return "\n".join(lines)


def _replace_nan(table: ScoreTable) -> dict:
    """JSON has no NaN, so it becomes null."""
    return {
        label: {
            region: {name: value if math.isfinite(value) else None for name, value in metrics.items()}
            for region, metrics in regions.items()
        }
        for label, regions in table.items()
    }
