"""Running a job that holds the GIL for seconds at a time, as Open3D's do, in another process."""

import signal
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any

from core.errors import InputError


def run_job[T](
    job: Callable[..., Iterator[T]], *arguments: Any, use_subprocess: bool
) -> Generator[T, None, None]:
    """Yield the events of `job(*arguments)`."""
    yield from iterate_in_subprocess(job, *arguments) if use_subprocess else job(*arguments)


def iterate_in_subprocess[T](job: Callable[..., Iterator[T]], *arguments: Any) -> Generator[T, None, None]:
    """Yield the events of `job(*arguments)` from a new process, which closing the generator kills."""
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send_events, args=(sender, job, arguments), daemon=True)
    process.start()
    sender.close()
    try:
        while not isinstance(event := receiver.recv(), Exception):
            yield event
    except EOFError:
        raise InputError("the Open3D subprocess exited unexpectedly, perhaps for lack of memory") from None
    finally:
        process.kill()
        process.join()
        receiver.close()
    if not isinstance(event, StopIteration):
        raise event


def _send_events(
    sender: Connection, job: Callable[..., Iterator[object]], arguments: tuple[Any, ...]
) -> None:
    """Send each event, and then the exception that ends the job: StopIteration if it succeeded."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with suppress(BrokenPipeError):  # The parent process has been killed.
        try:
            events = job(*arguments)
            while True:
                sender.send(next(events))
        except Exception as error:
            error.add_note(traceback.format_exc())  # Pickling drops the traceback.
            sender.send(error)
