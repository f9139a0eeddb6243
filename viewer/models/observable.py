"""Read-only observable values, and transactions that defer their change signals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from PySide6.QtCore import QObject, Signal

# The changed observables of each open transaction, in order. GUI thread only.
_transactions: list[dict[Observable[Any], None]] = []


class Observable[T](QObject):
    """A value that emits `changed` when the model that owns it replaces it."""

    changed = Signal()

    def __init__(self, value: T) -> None:
        super().__init__()
        self._value = value

    @property
    def value(self) -> T:
        return self._value


class Model(QObject):
    """Base class of the owners of observables."""

    @staticmethod
    def _assign[T](observable: Observable[T], value: T) -> None:
        if value is observable.value or value == observable.value:
            return
        observable._value = value
        if _transactions:
            _transactions[0][observable] = None
        else:
            observable.changed.emit()


@contextmanager
def defer_signals() -> Iterator[None]:
    """Emit change signals only after the outermost block, so that no observer reads a partial update."""
    _transactions.append({})
    try:
        yield
    finally:
        for observable in _transactions.pop():
            observable.changed.emit()


def subscribe(callback: Callable[[], object], *observables: Observable[Any]) -> None:
    """Call `callback` whenever one of `observables` changes."""
    for observable in observables:
        observable.changed.connect(callback)


def subscribe_and_call(callback: Callable[[], object], *observables: Observable[Any]) -> None:
    """Call `callback` now, and whenever one of `observables` changes."""
    subscribe(callback, *observables)
    callback()
