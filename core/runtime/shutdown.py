"""Exiting without the interpreter's teardown, which takes 0.3 s once torch is imported."""

import atexit
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn


def run_and_exit(run: Callable[[], int]) -> NoReturn:
    """Exit with the status that `run` returns, after joining threads and calling every exit handler."""
    statuses: list[int] = []

    def skip_teardown() -> None:
        for status in statuses:  # empty if `run` raised an exception
            with suppress(OSError, AttributeError):  # A stream can be closed, or None.
                sys.stdout.flush()
                sys.stderr.flush()
            os._exit(status)

    atexit.register(skip_teardown)  # Handlers run in reverse order, so those that `run` registers come first.
    try:
        statuses.append(run())
    except SystemExit as request:
        if not isinstance(request.code, int):
            raise
        statuses.append(request.code)
    sys.exit(statuses[0])
