"""The argument parser. Only the module of the selected command is imported."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from core.cli.console import PROGRAM_NAME, print_error

USAGE_ERROR_STATUS = 2


@dataclass(frozen=True)
class Command:
    summary: str
    module_name: str  # defines EXAMPLES, add_arguments(parser) and run(args), which may return an exit status


COMMANDS = {
    "info": Command("Describe a scan and report its problems.", "core.cli.info"),
    "complete": Command("Complete the views of some cameras and export them.", "core.cli.complete"),
    "generate": Command(
        "Place cameras in many scans, and export their views as a dataset.", "core.cli.generate"
    ),
    "video": Command("Render a camera path as an MP4 video or as RGB-D frames.", "core.cli.video"),
    "compare": Command(
        "Score a project's results against ground truth, and draw a figure.", "core.cli.compare"
    ),
    "locate": Command("Estimate the camera pose of an image in a scan.", "core.cli.locate"),
    "train": Command("Train the denoiser on scans, frames and procedural rooms.", "core.cli.train"),
    "evaluate": Command("Score completed views against held-out frames.", "core.cli.evaluate"),
}
EXAMPLES = ("", "scene0000_00.sens", "complete scene0000_00.sens --cameras cameras.json --out views")


class _SingleLineErrorParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        print_error(f"{message} (see {self.prog} --help)")
        self.exit(USAGE_ERROR_STATUS)


def parse_arguments(argv: Sequence[str], version: str) -> Namespace:
    """`run_command` in the result is the command's function, or None to open the window on `scene`."""
    parser = _SingleLineErrorParser(
        PROGRAM_NAME,
        usage=f"{PROGRAM_NAME} [SCENE]\n       {PROGRAM_NAME} COMMAND ...",
        description=(
            "Synthesize RGB-D views of a scanned room. With no command, the window opens on SCENE:\n"
            "a scan or a project (default: the demo room)."
        ),
        epilog=_format_examples(EXAMPLES),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM_NAME} {version}")
    parser.set_defaults(run_command=None, scene=None)
    # argparse cannot choose between a subcommand and an optional positional, so the first word decides.
    if argv and argv[0] not in COMMANDS and not set(argv) & {"-h", "--help"}:
        parser.add_argument("scene", nargs="?", type=Path, metavar="SCENE")
        args, unknown_arguments = parser.parse_known_args(argv)
        if args.scene and not args.scene.exists():
            parser.error(
                f"{args.scene} is no file or directory, nor one of the commands {', '.join(COMMANDS)}"
            )
        if unknown_arguments:
            parser.error(f"unrecognized arguments: {' '.join(unknown_arguments)}")
        return args

    subparsers = parser.add_subparsers(
        title="commands, each with its own --help", metavar="COMMAND", prog=PROGRAM_NAME
    )
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.summary,
            description=command.summary,
            formatter_class=RawDescriptionHelpFormatter,
        )
        if argv and argv[0] == name:
            module = import_module(command.module_name)
            module.add_arguments(subparser)
            subparser.epilog = _format_examples(module.EXAMPLES)
            subparser.set_defaults(run_command=module.run)
    return parser.parse_args(argv)


def _format_examples(examples: Sequence[str]) -> str:
    return "\n".join(["examples:", *(f"  {PROGRAM_NAME} {arguments}".rstrip() for arguments in examples)])
