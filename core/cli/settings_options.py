"""The options that set CompletionSettings and ExportOptions."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace

from core.cli.options import add_device_option, add_weights_option, get_specified_options
from core.errors import InputError
from core.export.formats import EXPORT_FORMATS
from core.io.parsing import split_fields
from core.structures.scene import Scene
from core.synthesis.config import PRESET_NAMES, CompletionSettings


def add_formats_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--formats",
        type=split_fields,
        action="extend",
        default=[],
        metavar="NAMES",
        help=f"formats to write besides the ScanNet layout, from {','.join(EXPORT_FORMATS)}",
    )


def add_settings_options(parser: ArgumentParser) -> None:
    parser.add_argument("--preset", choices=PRESET_NAMES, help=f"default: {CompletionSettings.preset}")
    parser.add_argument(
        "--references",
        type=_parse_references,
        metavar="3,17,40|coverage|clustering",
        help="these frames, those that best cover the cameras (default), or the paper's pose clustering",
    )
    parser.add_argument(
        "--exclude",
        type=_parse_frame_ids,
        default=(),
        metavar="5,6",
        help="frames never to use as references",
    )
    add_device_option(parser, default=None)  # A project has its own default.
    add_weights_option(parser)


def get_settings(args: Namespace, default_settings: CompletionSettings, scene: Scene) -> CompletionSettings:
    """Apply the options in `args` to `default_settings`, and check their frame IDs against `scene`."""
    overrides = get_specified_options(args, "preset", "references", "device", "weights")
    if args.weights:
        overrides["weights"] = args.weights.resolve()
    settings = replace(default_settings, excluded=default_settings.excluded | set(args.exclude), **overrides)
    if settings.weights and not settings.weights.is_file():
        raise InputError(f"{settings.weights}: there is no such weights file")
    reference_ids = args.references if isinstance(args.references, tuple) else ()
    for frame_id in (*reference_ids, *args.exclude):
        if frame_id not in scene.cameras and frame_id not in scene.skipped_frames:
            raise InputError(
                f"{scene.name} has no frame {frame_id}: "
                f"its frames are numbered {min(scene.cameras)} to {max(scene.cameras)}"
            )
    for frame_id in reference_ids:
        if frame_id in scene.skipped_frames:
            raise InputError(f"frame {frame_id} cannot be a reference: {scene.skipped_frames[frame_id]}")
    return settings


def _parse_frame_ids(text: str) -> tuple[int, ...]:
    fields = split_fields(text)
    if not fields or not all(field.isdecimal() for field in fields):
        raise ArgumentTypeError(f"{text!r} is not a list of frame numbers, such as 3,17,40")
    return tuple(dict.fromkeys(map(int, fields)))


def _parse_references(text: str) -> str | tuple[int, ...]:
    return text if text in ("coverage", "clustering") else _parse_frame_ids(text)
