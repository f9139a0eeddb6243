"""The entry point: run a command or open the window, and convert errors to exit statuses."""

import os
import signal
import sys
from argparse import Namespace
from io import TextIOWrapper
from typing import NoReturn

from core.cli.console import PROGRAM_NAME, print_error, show_compilation_progress
from core.cli.error_messages import describe_expected_error
from core.cli.parser import COMMANDS, parse_arguments
from core.runtime.openmp import limit_spin_waiting
from core.runtime.shutdown import run_and_exit
from core.synthesis.loader import start_engine_import

VERSION = "0.3.0"
ENGINE_COMMANDS = ("complete", "generate", "video")
FAILURE_STATUS = 1
# Shells report termination by a signal as 128 plus its number.
SIGINT_STATUS = 130
SIGPIPE_STATUS = 141
SIGTERM_STATUS = 143


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):  # On Windows, a pipe's encoding lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = parse_arguments(sys.argv[1:] if argv is None else argv, VERSION)
        return _run_command(args) if args.run_command else _run_window(args)
    except BrokenPipeError:  # As under `| head`. Python flushes stdout again at exit, which must not fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return SIGPIPE_STATUS
    except KeyboardInterrupt:
        print(f"{PROGRAM_NAME}: interrupted", file=sys.stderr)
        return SIGINT_STATUS
    except Exception as error:
        if (message := describe_expected_error(error)) is None:
            raise
        print_error(message)
        return FAILURE_STATUS


def _run_window(args: Namespace) -> int:
    from viewer.app import run_application

    return run_application(args.scene, VERSION)


def _run_command(args: Namespace) -> int:
    # SystemExit unwinds the stack, which removes temporary files; the default action does not.
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(SIGTERM_STATUS))
    try:
        exit_status = args.run_command(args) or 0
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    sys.stdout.flush()
    return exit_status


def run_process() -> NoReturn:
    limit_spin_waiting(os.environ)
    if sys.argv[1:] and sys.argv[1] in COMMANDS:
        if sys.argv[1] in ENGINE_COMMANDS:
            start_engine_import()
        with show_compilation_progress():
            run_and_exit(main)
    sys.exit(main())  # The window needs the interpreter's teardown, in which Qt saves its settings.


if __name__ == "__main__":
    run_process()
