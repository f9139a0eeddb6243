"""The error for a scan that fails validation, and the overrides that would resolve it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

from core.datasets.calibration_overrides import CalibrationOverrides
from core.errors import InputError


@dataclass(frozen=True)
class OverrideChoice:
    label: str  # for the window
    option: str  # the equivalent command-line options
    overrides: CalibrationOverrides  # complete, with what the user had already given


class InconsistentScanError(InputError):
    """The message is the cause. Let the user select one of `choices`, and load the scan again."""

    def __init__(
        self, message: str, given: CalibrationOverrides, alternatives: Sequence[CalibrationOverrides] = ()
    ) -> None:
        super().__init__(message)
        self.choices = (
            *(
                OverrideChoice(
                    _format_label(given, overrides), format_changed_options(given, overrides), overrides
                )
                for overrides in alternatives
            ),
            OverrideChoice(
                "Open without validation", "--skip-validation", replace(given, skip_validation=True)
            ),
        )


def format_changed_options(old: CalibrationOverrides, new: CalibrationOverrides) -> str:
    """Each command-line option is named after its field."""
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in _format_changes(old, new))


def _format_label(old: CalibrationOverrides, new: CalibrationOverrides) -> str:
    return "Use " + " and ".join(
        f"{name.replace('_', ' ')} {value}" for name, value in _format_changes(old, new)
    )


def _format_changes(old: CalibrationOverrides, new: CalibrationOverrides) -> Iterator[tuple[str, str]]:
    for field in fields(new):
        value = getattr(new, field.name)
        if value != getattr(old, field.name):
            elements = value if isinstance(value, tuple) else (value,)
            yield (
                field.name,
                ",".join(element if isinstance(element, str) else f"{element:g}" for element in elements),
            )
