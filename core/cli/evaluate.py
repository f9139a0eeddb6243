"""`perspectivenet evaluate`: score methods against held-out frames."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from core.cli.console import ProgressBar, download_with_progress, escape_control_characters, print_warning
from core.cli.options import (
    add_calibration_options,
    add_device_option,
    add_weights_option,
    get_calibration_overrides,
)
from core.datasets.validation.loader import load_validated_scene
from core.errors import InputError
from core.evaluation.cases import PROTOCOLS
from core.evaluation.method_specs import METHOD_NAMES, parse_method_specs
from core.models.pretrained_weights import VGG16
from core.synthesis.config import CompletionSettings

EXAMPLES = (
    "evaluate scene0000_00.sens scene0001_00.sens --out scores",
    "evaluate scan --protocol far --methods standard,open3d-points,open3d-fusion",
    "evaluate scan --methods standard,partial-conv=run/partial-conv.safetensors --no-lpips",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("scenes", nargs="+", type=Path, metavar="SCENE", help="the scans to test on")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        default=Path("evaluation"),
        help="a new or empty directory (default: %(default)s)",
    )
    method_options = parser.add_mutually_exclusive_group()
    method_options.add_argument(
        "--methods",
        metavar="NAME[=FILE],...",
        help=f"any of {', '.join(METHOD_NAMES)}; FILE gives the weights of a baseline or a preset",
    )
    method_options.add_argument(
        "--presets",
        metavar="NAMES",
        default="draft,standard",
        help="the same as --methods classical,NAMES (default: %(default)s)",
    )
    parser.add_argument(
        "--protocol",
        type=str.lower,
        choices=PROTOCOLS,
        default="sparse",
        help="4 references as in the paper, the whole scan, or only distant frames (default: %(default)s)",
    )
    parser.add_argument("--no-lpips", action="store_true", help="omit LPIPS, which is slow and needs VGG16")
    add_device_option(parser)
    add_weights_option(parser)
    add_calibration_options(parser)


def run(args: Namespace) -> None:
    method_specs = parse_method_specs(f"classical,{args.presets}" if args.methods is None else args.methods)
    if args.out.is_file() or any(args.out.glob("*")):
        raise InputError(f"{args.out} is not empty: name a new directory with --out")
    scenes = [load_validated_scene(path, get_calibration_overrides(args)) for path in args.scenes]
    for scene in scenes:
        for warning_message in scene.warnings:
            print_warning(f"{scene.name}: {warning_message}")
    if not args.no_lpips:
        download_with_progress(VGG16, "pass --no-lpips")

    from core.evaluation.methods import create_method
    from core.evaluation.runner import run_evaluation
    from core.evaluation.tables import format_text_table
    from core.models.lpips import Lpips
    from core.runtime.device import select_device
    from core.runtime.distributed import init_distributed

    with init_distributed(select_device(args.device)) as context, closing(ProgressBar()) as progress_bar:
        settings = CompletionSettings(device=str(context.device), weights=args.weights)
        methods = [create_method(spec, settings) for spec in method_specs]
        lpips = None if args.no_lpips else Lpips(context.device)
        for event in run_evaluation(scenes, args.protocol, methods, settings, lpips, args.out, context):
            if context.is_main_process:
                progress_bar.update("Evaluating", event.fraction)
            if event.message:
                print_warning(event.message)
    if event.value:
        print(format_text_table(event.value))
        print(escape_control_characters(f"Wrote {args.out / 'index.html'}"))
