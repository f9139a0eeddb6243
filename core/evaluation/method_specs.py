"""Parsing the method list of `evaluate`, without importing torch."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from core.baselines.registry import BASELINE_NAMES
from core.errors import InputError
from core.io.parsing import split_fields
from core.synthesis.config import PRESET_NAMES

UNTRAINED_METHOD_NAMES = ("partial", "classical", "open3d-points", "open3d-fusion")
METHOD_NAMES = (*PRESET_NAMES, *UNTRAINED_METHOD_NAMES, *BASELINE_NAMES)


@dataclass(frozen=True)
class MethodSpec:
    name: str
    weights: Path | None
    label: str  # unique within a run: `name`, or `name=FILE` if the name is listed more than once


def parse_method_specs(text: str) -> list[MethodSpec]:
    """Parse comma-separated `NAME` or `NAME=FILE` entries, dropping repeated ones."""
    specs = list(dict.fromkeys(_parse_entry(entry) for entry in _split_entries(text)))
    if not specs:
        raise InputError(f"no method is named: use {', '.join(METHOD_NAMES)}")
    name_counts = Counter(spec.name for spec in specs)
    return [
        replace(spec, label=f"{spec.name}={spec.weights}")
        if spec.weights and (name_counts[spec.name] > 1 or spec.name not in BASELINE_NAMES)
        else spec
        for spec in specs
    ]


def _split_entries(text: str) -> list[str]:
    """Names may also be separated by spaces or semicolons. File names may contain those."""
    return [entry for part in text.split(",") for entry in ([part] if "=" in part else split_fields(part))]


def _parse_entry(entry: str) -> MethodSpec:
    name, separator, file_name = (part.strip() for part in entry.partition("="))
    name = name.lower()
    if name not in METHOD_NAMES:
        raise InputError(f"there is no method {name!r}: use {', '.join(METHOD_NAMES)}")
    if name in BASELINE_NAMES and not file_name:
        raise InputError(
            f"{name} needs weights: give {name}=FILE, from `perspectivenet train --model {name}`"
        )
    if not separator:
        return MethodSpec(name, None, name)
    if name in UNTRAINED_METHOD_NAMES:
        raise InputError(f"{name} takes no weights: remove ={file_name}")
    weights = Path(file_name).expanduser()
    if not weights.is_file():
        raise InputError(f"the weights of {name}, {file_name!r}, are not a file")
    return MethodSpec(name, weights, name)
