"""Formatting scores as plain text, CSV, LaTeX and HTML tables."""

import csv
import html
import io
import math
from collections.abc import Mapping, Sequence

from core.evaluation.metrics import Metrics
from core.evaluation.protocol import REGIONS, ScoreTable
from core.export.score_table import escape_formula

# The columns of the paper's Table 1, then ours: the heading, and the function that selects the best value.
LATEX_COLUMNS = {
    "colour_l1": (r"$\ell_1^{RGB} \downarrow$", min),
    "psnr": (r"PSNR $\uparrow$", max),
    "lpips": (r"LPIPS $\downarrow$", min),
    "depth_m": (r"$\ell_1^D$ [m] $\downarrow$", min),
    **{f"delta{power}": (rf"$\delta_{power} \uparrow$", max) for power in (1, 2, 3)},
    "seconds": (r"Time [s] $\downarrow$", min),
}
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def format_text_table(table: ScoreTable) -> str:
    names = _get_metric_names(table)
    rows = [
        ["", *names],
        *([label, *_format_values(regions["all"], names, "-")] for label, regions in table.items()),
    ]
    label_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(label_width), *map(str.rjust, cells, widths)]) for label, *cells in rows
    )


def format_csv_table(named_tables: Sequence[tuple[str, ScoreTable]]) -> str:
    """Return a row for each scene, region and method."""
    names, output = _get_metric_names(named_tables[0][1]), io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["scene", "pixels", "method", *names])
    writer.writerows(
        [escape_formula(scene_name), region, label, *_format_values(regions[region], names, "", decimals=5)]
        for scene_name, table in named_tables
        for region in REGIONS
        for label, regions in table.items()
    )
    return output.getvalue()


def format_latex_table(table: ScoreTable) -> str:
    """Return a `tabular` environment with each column's best value in bold. It needs no packages."""
    names = [name for name in LATEX_COLUMNS if name in _get_metric_names(table)]
    rows = {label: regions["all"] for label, regions in table.items()}
    lines = [" & ".join(["Method", *(LATEX_COLUMNS[name][0] for name in names)]) + r" \\ \hline"]
    for label, metrics in rows.items():
        cells = [
            rf"\textbf{{{text}}}" if metrics[name] == _get_best_value(rows, name) else text
            for name, text in zip(names, _format_values(metrics, names, "--"), strict=True)
        ]
        lines.append(" & ".join([label.translate(LATEX_ESCAPES), *cells]) + r" \\")
    return "\n".join(
        [rf"\begin{{tabular}}{{l{'r' * len(names)}}}", r"\hline", *lines, r"\hline", "\\end{tabular}\n"]
    )


def format_html_table(table: ScoreTable) -> str:
    names = _get_metric_names(table)
    lines = ["<tr>" + "".join(f"<th>{name}" for name in ("pixels", "method", *names))]
    for region in REGIONS:
        for label, regions in table.items():
            cells = "".join(f"<td>{text}" for text in _format_values(regions[region], names, ""))
            lines.append(f"<tr><th>{region}<th>{html.escape(label)}{cells}")
    return f"<table>{''.join(lines)}</table>"


def _get_metric_names(table: ScoreTable) -> list[str]:
    return list(next(iter(table.values()))["all"])


def _get_best_value(rows: Mapping[str, Metrics], name: str) -> float:
    return LATEX_COLUMNS[name][1](
        (row[name] for row in rows.values() if math.isfinite(row[name])), default=math.nan
    )


def _format_values(metrics: Metrics, names: Sequence[str], placeholder: str, decimals: int = 3) -> list[str]:
    values = (metrics.get(name, math.nan) for name in names)
    return [f"{value:.{decimals}f}" if math.isfinite(value) else placeholder for value in values]
