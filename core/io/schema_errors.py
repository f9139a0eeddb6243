"""Report schema violations as one-line input errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from core.errors import InputError


@contextmanager
def translate_schema_errors() -> Iterator[None]:
    """Convert a ValidationError to an InputError that names the first invalid key, as `cameras[1].id`."""
    try:
        yield
    except ValidationError as error:
        details = error.errors(include_url=False, include_input=False)[0]
        # Segments that are neither keys nor indices are pydantic's labels for the members of a union.
        segments = (
            f"[{segment}]" if isinstance(segment, int) else f".{segment}"
            for segment in details["loc"]
            if isinstance(segment, int) or segment.isidentifier()
        )
        message = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if details["type"] == "missing":
            message = "is missing"
        elif details["type"] in ("model_type", "dict_type"):
            message = "should be an object"
        raise InputError(f"{''.join(segments).lstrip('.')} {message}".strip()) from error
