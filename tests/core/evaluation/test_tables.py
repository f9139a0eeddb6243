import csv
import math

from core.evaluation.protocol import REGIONS
from core.evaluation.tables import format_csv_table, format_html_table, format_latex_table

TABLE = {
    "draft=<a>_&": {region: {"psnr": 20.0, "depth_m": 0.2} for region in REGIONS},
    "standard": {region: {"psnr": math.nan, "depth_m": 0.1} for region in REGIONS},
}


def test_format_latex_table_escapes_labels_and_bolds_best_values():
    assert format_latex_table(TABLE).splitlines()[3:5] == [
        r"draft=\textless{}a\textgreater{}\_\& & \textbf{20.000} & 0.200 \\",
        r"standard & -- & \textbf{0.100} \\",
    ]


def test_format_csv_table_keeps_scene_name_as_text():
    rows = list(csv.reader(format_csv_table([("=1,2", TABLE)]).splitlines()))

    assert rows[2] == ["'=1,2", "all", "standard", "", "0.10000"]


def test_format_html_table_escapes_labels():
    assert "draft=&lt;a&gt;_&amp;" in format_html_table(TABLE)
