"""Reading text, numbers and JSON, with errors that name the file."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError
from core.geometry.validation import check_count, check_image_size
from core.io.limits import MAX_UNPACKED_BYTES

JsonObject = dict[str, Any]

_FIELD = re.compile(r"""[^\s,;"'\[\]()]+""")
_PLAIN_NUMBERS = re.compile(r"[-+.\deE\s]*")
_DECIMAL_COMMA_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?\d+,\d+(?:[eE][-+]?\d+)?")
# The # in MSVC's -1.#INF and in a spreadsheet's error value starts no comment.
_COMMENT = re.compile(r"(?<![\d.])#(?!N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE)!).*")


@contextmanager
def add_error_context(context: Path | str) -> Iterator[None]:
    """Prefix the message of an InputError with `context`, and report an OSError likewise."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{context}: {error.strerror or error}") from error
    except InputError as error:
        if not str(error).startswith(str(context)):
            error.args = (f"{context}: {error}",)
        raise


@contextmanager
def translate_parse_errors(context: Path | str) -> Iterator[None]:
    """Like `add_error_context`, and also report a missing key or a value of the wrong type as an InputError.

    Enclose only the code that extracts values from a file: elsewhere these exceptions are programming errors.
    """
    with add_error_context(context):
        try:
            yield
        except KeyError as error:
            raise InputError(f"{error} is missing") from error
        except (ValueError, TypeError, IndexError, ArithmeticError, RecursionError) as error:
            raise InputError(f"malformed ({str(error)[:200]})") from error


def read_bytes(path: Path) -> bytes:
    with add_error_context(path):
        check_count(path.stat().st_size, MAX_UNPACKED_BYTES, "bytes")
        return path.read_bytes()


def read_json(path: Path) -> Any:
    with translate_parse_errors(path):
        return json.loads(read_bytes(path))


def require_json_object(value: Any) -> JsonObject:
    if not isinstance(value, dict):
        raise InputError(f"expected a JSON object, not {value!r:.40}")
    return value


def iterate_lines(path: Path) -> Iterator[str]:
    """Yield the non-blank lines of a UTF-8 or UTF-16 file, without their terminators."""
    content = read_bytes(path)
    stream = TextIOWrapper(BytesIO(content), json.detect_encoding(content), errors="replace")
    return (line.rstrip("\n") for line in stream if not line.isspace())


def strip_comment(line: str) -> str:
    return _COMMENT.sub("", line)


def split_fields(line: str) -> list[str]:
    """Split at whitespace, commas, semicolons, quotes and brackets, and drop any comment."""
    return _FIELD.findall(strip_comment(line))


def split_numeric_fields(line: str) -> list[str]:
    """Like `split_fields`, but commas are decimal separators where another delimiter separates the fields."""
    if _PLAIN_NUMBERS.fullmatch(line):  # the common case, for speed
        return line.split()
    tokens = re.findall(r'[^\s;"]+', strip_comment(line))
    if len(tokens) > 1 and all(
        "," not in token or _DECIMAL_COMMA_NUMBER.fullmatch(token) for token in tokens
    ):
        line = line.replace(",", ".")
    return split_fields(line)


def try_parse_number(field: str) -> float | None:
    try:
        return np.nan if ".#" in field else float(field.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def parse_number(field: str) -> float:
    if (number := try_parse_number(field)) is None:
        raise InputError(f"{field[:40]!r} is not a number")
    return number


def parse_numbers(fields: Iterable[str]) -> np.ndarray:
    return np.array([parse_number(field) for field in fields])


def read_numbers(path: Path) -> np.ndarray:
    """Return all numbers of a file as a flat array. Leading lines that start with a word are titles."""
    numbers: list[float] = []
    with add_error_context(path):
        for fields in filter(None, map(split_numeric_fields, iterate_lines(path))):
            if numbers or not is_title(fields):
                numbers += map(parse_number, fields)
    return np.array(numbers)


def is_title(fields: list[str]) -> bool:
    """Whether a line is text, as opposed to numbers or to a row of placeholders such as `#N/A`."""
    if try_parse_number(fields[0]) is not None:
        return False
    numeric_count = sum(try_parse_number(field) is not None for field in fields)
    is_placeholder_row = len(fields) > 2 and len(set(fields[1:])) == 1
    return 2 * numeric_count < len(fields) and not is_placeholder_row


def read_key_values(path: Path) -> dict[str, list[str]]:
    """Return the fields of each `key = value` or `key: value` line."""
    matches = (re.fullmatch(r"\s*([^#=:]+?)\s*[=:](.*)", line) for line in iterate_lines(path))
    return {match[1]: split_fields(match[2]) for match in matches if match}


def parse_image_size(width: Any, height: Any) -> tuple[int, int]:
    """Convert JSON values, in which 640 is often written as 640.0."""
    if not (float(width).is_integer() and float(height).is_integer()):
        raise InputError(f"the size {width}x{height} is not in whole pixels")
    size = int(float(width)), int(float(height))
    check_image_size(*size)
    return size
