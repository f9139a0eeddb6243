"""`perspectivenet train`."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from core.baselines.registry import BASELINE_NAMES, VGG16_BASELINE_NAMES, WIDTHS, create_objective
from core.cli.console import ProgressBar, download_with_progress
from core.cli.options import add_device_option, get_specified_options
from core.errors import InputError
from core.models.pretrained_weights import RESNET50, VGG16
from core.training.config import CHECKPOINT_FILE_NAME, PAPER, QUICK, RECIPES

DENOISER_NAME = "denoiser"
EXAMPLES = (
    "train frames --rooms 1200 --out run",
    "train scene0000_00.sens scene0001_00.sens --recipe paper --out run",
    "train frames --rooms 1200 --model partial-conv --minutes 30 --out baseline",
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data",
        nargs="*",
        type=Path,
        metavar="DATA",
        help="scans, or directories of RGB-D frames with no poses",
    )
    add(
        "--out",
        type=Path,
        metavar="DIR",
        required=True,
        help="the run's directory; a run found there resumes",
    )
    add("--rooms", type=int, metavar="N", default=0, help="procedural rooms to add (default: none)")
    add(
        "--model",
        choices=(DENOISER_NAME, *BASELINE_NAMES),
        default=DENOISER_NAME,
        help="default: %(default)s",
    )
    add(
        "--width",
        type=int,
        metavar="N",
        help="a baseline's channels at its first level (default: 64, or 24 for sparse-3d)",
    )
    add("--recipe", choices=RECIPES, help=f"default: {QUICK.name}, or {PAPER.name} if that made --weights")
    add("--weights", type=Path, metavar="FILE", help="a denoiser to start from (default: a new one)")
    length = parser.add_mutually_exclusive_group().add_argument
    length("--steps", dest="step_count", type=int, metavar="N", help="default: the recipe's")
    length(
        "--minutes", dest="duration_minutes", type=float, metavar="M", help="train for this wall time instead"
    )
    add("--batch", dest="batch_size", type=int, metavar="N", help="for each process (default: the recipe's)")
    add_device_option(parser)


def run(args: Namespace) -> None:
    overrides = get_specified_options(args, "step_count", "duration_minutes", "batch_size")
    if not all(value > 0 for value in overrides.values()) or args.rooms < 0:
        raise InputError("--steps, --minutes and --batch must be positive, and --rooms at least 0")
    if not args.data and not args.rooms:
        raise InputError("there is nothing to train on: name some data, or give --rooms")
    is_denoiser = args.model == DENOISER_NAME
    if args.weights and not is_denoiser:
        raise InputError(f"--weights takes a denoiser, so it does not apply to --model {args.model}")
    if args.width is not None and (is_denoiser or args.width not in WIDTHS):
        raise InputError(
            f"--width applies only to a baseline --model, and must be from {WIDTHS[0]} to {WIDTHS[-1]}"
        )
    if any(args.out.glob("*")) and not any(
        (args.out / name).exists() for name in (CHECKPOINT_FILE_NAME, "pairs")
    ):
        raise InputError(
            f"{args.out} contains files that are not part of a training run: choose an empty directory"
        )

    import torch

    from core.models.serialization import load_denoiser
    from core.runtime.device import select_device
    from core.runtime.distributed import init_distributed
    from core.training.dataset import split_datasets
    from core.training.denoiser_objective import DenoiserObjective
    from core.training.trainer import Trainer

    initial = load_denoiser(args.weights, torch.device("cpu")) if args.weights else None
    is_paper_network = initial is not None and initial.backbone_name == PAPER.backbone_name
    recipe = RECIPES[args.recipe or (PAPER if is_paper_network else QUICK).name]
    recipe = replace(recipe, **overrides)
    datasets = split_datasets(args.data, args.rooms, recipe.min_coverage)
    if is_denoiser and recipe.name == PAPER.name:
        download_with_progress(RESNET50, f"use the {QUICK.name} recipe")
    if recipe.uses_vgg16 if is_denoiser else args.model in VGG16_BASELINE_NAMES:
        download_with_progress(VGG16, f"train the denoiser with the {QUICK.name} recipe")

    weights_path = args.out / f"{args.model}.safetensors"
    with init_distributed(select_device(args.device)) as context, closing(ProgressBar()) as bar:
        torch.manual_seed(0)
        torch.backends.cudnn.benchmark = True
        device = context.device
        objective = (
            DenoiserObjective(recipe, device, initial)
            if is_denoiser
            else create_objective(args.model, device, args.width)
        )
        model_name = (initial or recipe).backbone_name if is_denoiser else args.model
        for event in Trainer(objective, model_name, weights_path, recipe, context, args.weights).train(
            *datasets
        ):
            if context.is_main_process:
                bar.update(f"{event.message}, loss {event.value:.3f}", event.fraction)
    if context.is_main_process:
        print(f"Wrote {weights_path}")
