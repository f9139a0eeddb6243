"""Score `standard` with one stage or loss term removed at a time: python -m benchmarks.ablation SCENE..."""

import argparse
from dataclasses import replace
from pathlib import Path

from core.cli.console import download_with_progress
from core.datasets.loader import load_scene
from core.evaluation.cases import PROTOCOLS
from core.evaluation.methods import create_engine_method
from core.evaluation.protocol import average_scene_metrics, evaluate_scene
from core.evaluation.tables import format_text_table
from core.models.lpips import Lpips
from core.models.pretrained_weights import VGG16
from core.runtime.device import select_device
from core.synthesis.config import PRESETS, CompletionSettings

STANDARD = PRESETS["standard"]
CONFIGS = {
    "draft": PRESETS["draft"],
    "standard": STANDARD,
    "no latent optimization": replace(STANDARD, objective=None),
    "no depth anchor": replace(STANDARD, objective=replace(STANDARD.objective, depth_anchor_weight=0)),
    "no multi-view fusion": replace(STANDARD, fusion=None),
    "no color refinement": replace(STANDARD, refine_color=False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--protocol", choices=PROTOCOLS, default="sparse")
    args = parser.parse_args()
    download_with_progress(VGG16, "try again later")
    settings, lpips = CompletionSettings(), Lpips(select_device("auto"))
    methods = [create_engine_method(label, settings, config) for label, config in CONFIGS.items()]
    evaluations = [
        evaluate_scene(load_scene(path), args.protocol, methods, settings, lpips) for path in args.scenes
    ]
    print(format_text_table(average_scene_metrics(evaluations)))


if __name__ == "__main__":
    main()
