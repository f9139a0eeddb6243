"""Evaluating several scans, sharded over the processes of a distributed run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.evaluation.figure import FigureRow, get_figure_rows, write_method_figure
from core.evaluation.methods import Method
from core.evaluation.metrics import LpipsFunction
from core.evaluation.protocol import (
    PARTIAL_LABEL,
    SceneEvaluation,
    ScoreTable,
    average_scene_metrics,
    evaluate_scene,
)
from core.evaluation.report import get_scene_figure_name, write_report
from core.progress import ProgressEvent
from core.runtime.distributed import DistributedContext
from core.structures.scene import Scene
from core.synthesis.config import CompletionSettings

MAX_FIGURE_ROW_COUNT = 6


def run_evaluation(
    scenes: Sequence[Scene],
    protocol_name: str,
    methods: Sequence[Method],
    settings: CompletionSettings,
    lpips: LpipsFunction | None,
    output_directory: Path,
    context: DistributedContext,
) -> Iterator[ProgressEvent[ScoreTable]]:
    """Write the report. Event messages are warnings. The main process's last event has the mean scores."""
    scene_indices = context.select_shard(list(range(len(scenes))))
    evaluations: dict[int, SceneEvaluation] = {}
    figure_rows: dict[int, FigureRow] = {}
    yield ProgressEvent(0.0)
    for index in scene_indices:
        evaluation, warning_message = (
            evaluate_scene(scenes[index], protocol_name, methods, settings, lpips),
            "",
        )
        if rows := get_figure_rows(evaluation.views):
            output_directory.mkdir(parents=True, exist_ok=True)
            write_method_figure(output_directory / get_scene_figure_name(index), rows)
            if len(figure_rows) < MAX_FIGURE_ROW_COUNT:
                figure_rows[index] = _select_median_coverage_row(rows)
        else:
            warning_message = (
                f"{evaluation.scene_name} is skipped: no frame qualifies as a {protocol_name} target."
            )
        evaluations[index] = replace(evaluation, views={})
        yield ProgressEvent(len(evaluations) / len(scene_indices), message=warning_message)

    for shard_evaluations, shard_rows in context.all_gather((evaluations, figure_rows)):
        evaluations, figure_rows = evaluations | shard_evaluations, figure_rows | shard_rows
    if not context.is_main_process:
        return
    if not figure_rows:
        raise InputError(
            f"no scene has a {protocol_name} target: each needs overlapping frames from several poses"
        )
    ordered_evaluations = [evaluations[index] for index in range(len(scenes))]
    write_report(output_directory, protocol_name, ordered_evaluations)
    write_method_figure(
        output_directory / "figure.png",
        [figure_rows[index] for index in sorted(figure_rows)[:MAX_FIGURE_ROW_COUNT]],
    )
    yield ProgressEvent(1.0, average_scene_metrics(ordered_evaluations))


def _select_median_coverage_row(rows: Sequence[FigureRow]) -> FigureRow:
    """The choice depends on no method's output, so the figure favors none."""
    return rows[np.argsort([row[PARTIAL_LABEL].measured_fraction for row in rows])[(len(rows) - 1) // 2]]
