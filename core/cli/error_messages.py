"""One-line messages for the errors that input or the environment can cause."""

from core.cli.options import CALIBRATION_OPTIONS, format_validation_advice
from core.datasets.calibration_overrides import MissingCalibrationError
from core.datasets.validation.errors import InconsistentScanError
from core.errors import InputError
from core.runtime.memory import OUT_OF_MEMORY_MESSAGE, is_out_of_memory


def describe_expected_error(error: Exception) -> str | None:
    """Return None for a programming error, which keeps its traceback."""
    if isinstance(error, MissingCalibrationError):
        return f"{error}: give {' and '.join(CALIBRATION_OPTIONS[name] for name in error.missing_fields)}"
    if isinstance(error, InconsistentScanError):
        return f"{error}: {format_validation_advice(error)}"
    if isinstance(error, InputError):
        return str(error)
    if is_out_of_memory(error):
        return OUT_OF_MEMORY_MESSAGE
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return None
