"""Messages and progress bars on stderr. tqdm is imported on first use, to keep start-up fast."""

from __future__ import annotations

import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from core.progress import ProgressEvent
from core.runtime.compilation import report_compilation

if TYPE_CHECKING:
    from tqdm import tqdm

    from core.models.pretrained_weights import PretrainedModel

PROGRAM_NAME = "perspectivenet"
_BAR_FORMAT = "{desc:<28}{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
_TERMINAL_REFRESH_SECONDS = 0.1
_LOG_REFRESH_SECONDS = 2


@cache
def _import_tqdm() -> type[tqdm]:
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # The default lock starts a multiprocessing resource tracker.
    return tqdm


def escape_control_characters(text: str) -> str:
    """Escape line breaks and terminal control sequences, which names from files can contain."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def print_result(message: str) -> None:
    """Print to stdout, above any progress bar."""
    _import_tqdm().write(escape_control_characters(message), file=sys.stdout)
    sys.stdout.flush()


def print_warning(message: str) -> None:
    _import_tqdm().write(f"note: {escape_control_characters(message)}", file=sys.stderr)


def print_error(message: str) -> None:
    _import_tqdm().write(f"{PROGRAM_NAME}: error: {escape_control_characters(message)}", file=sys.stderr)


class ProgressBar:
    """A progress bar that is first drawn by `update`, so that an earlier error is the only output."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None

    def update(self, label: str, fraction: float) -> None:
        if self._bar is None:
            interval = _TERMINAL_REFRESH_SECONDS if sys.stderr.isatty() else _LOG_REFRESH_SECONDS
            self._bar = _import_tqdm()(
                desc=label,
                initial=min(fraction, 1),
                total=1,
                bar_format=_BAR_FORMAT,
                leave=False,
                mininterval=interval,
                miniters=0,
            )
        self._bar.set_description_str(label, refresh=False)
        self._bar.update(min(fraction, 1) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def run_with_progress[T](events: Generator[ProgressEvent[T]]) -> T | None:
    """Run a job with a progress bar, and return the value of its last event."""
    value = None
    with closing(events), closing(ProgressBar()) as bar:
        for event in events:
            bar.update(event.message, event.fraction)
            value = event.value
    return value


@contextmanager
def show_compilation_progress() -> Iterator[None]:
    """Kernels are compiled at their first use, in the middle of a command's own progress."""
    bar: ProgressBar | None = None

    def update_bar(fraction: float | None) -> None:
        nonlocal bar
        if bar is None:
            print_warning("Compiling kernels for this computer. This takes about a minute, and happens once.")
        else:
            bar.close()
        bar = ProgressBar()
        if fraction is not None and sys.stderr.isatty():
            bar.update("Compiling kernels", fraction)

    with report_compilation(update_bar):
        yield


def download_with_progress(model: PretrainedModel, recovery_hint: str) -> None:
    with closing(ProgressBar()) as bar:
        label = model.describe_download()
        for fraction in model.download(recovery_hint):
            bar.update(label, fraction)
