"""Formatting of benchmark rows, each with its speedup, its target and whether that is met."""

from importlib import import_module
from pathlib import Path

from benchmarks.rows import Row

ROW_TEMPLATE = "{:<52}{:>11}  {:<34}{:>11}{:>8}  {:<11}{}"
HEADER = ROW_TEMPLATE.format("Benchmark", "Value", "Baseline", "Value", "Speedup", "Target", "").rstrip()


def format_row(row: Row) -> str:
    speedup, target, is_met = None, "", None
    if row.baseline_value is not None:
        speedup = row.baseline_value / row.value if row.value else float("inf")
    if speedup is not None and row.min_speedup is not None:
        target, is_met = f">= {row.min_speedup:g}x", speedup >= row.min_speedup
    elif row.max_value is not None:
        target, is_met = f"<= {_format_quantity(row.max_value, row.unit)}", row.value <= row.max_value
    return ROW_TEMPLATE.format(
        row.label,
        _format_quantity(row.value, row.unit),
        row.baseline_label,
        "" if row.baseline_value is None else _format_quantity(row.baseline_value, row.unit),
        "" if speedup is None else _format_quantity(speedup, "x").replace(" ", ""),
        target,
        "" if is_met is None else "met" if is_met else "MISSED",
    ).rstrip()


def _format_quantity(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def print_group(module_name: str, scene_path: Path, device: str) -> None:
    for row in import_module(f"benchmarks.{module_name}").measure_rows(scene_path, device):
        print(format_row(row), flush=True)
