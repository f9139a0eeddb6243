"""Run the command line in the test's process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from main import main


@dataclass(frozen=True)
class CommandResult:
    exit_status: int
    stdout: str
    stderr: str


def run_cli(*arguments):
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        try:
            exit_status = main([str(argument) for argument in arguments])
        except SystemExit as error:
            exit_status = error.code
    return CommandResult(exit_status, stdout.getvalue(), stderr.getvalue())


def assert_single_line_error(result, expected_text):
    (line,) = result.stderr.splitlines()
    assert result.exit_status != 0, line
    assert line.startswith("perspectivenet: error: "), line
    assert expected_text in line, line
