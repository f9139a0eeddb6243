"""The event type that long-running generators yield."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, cast


@dataclass(frozen=True, eq=False)
class ProgressEvent[T]:
    """One step of a job. Closing the generator that yields these cancels the job."""

    fraction: float  # of the whole job, from 0 to 1
    value: T | None = None  # an intermediate or final result, if this step produced one
    message: str = ""  # the current stage, for a progress label


def run_to_completion[Event, Result](
    job: Generator[Event, None, Result], on_event: Callable[[Event], object] = lambda _: None
) -> Result:
    """Exhaust `job` and return its return value."""
    with closing(job):
        while True:
            try:
                on_event(next(job))
            except StopIteration as stop:
                return stop.value


def map_progress[T](
    events: Generator[ProgressEvent[T]], start: float, end: float, keep_values: bool = False
) -> Generator[ProgressEvent[Any], None, T]:
    """Run a job as the stage from `start` to `end` of a larger one. Return its last event's value."""
    value = None
    with closing(events):
        for event in events:
            value = event.value
            yield ProgressEvent(
                start + (end - start) * event.fraction, value if keep_values else None, event.message
            )
    return cast(T, value)
