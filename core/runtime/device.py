"""Selecting torch's device and precision."""

import functools
import logging
import warnings

import torch

from core.errors import InputError
from core.runtime.kernels import Array, Task, kernel, outer_range

logger = logging.getLogger(__name__)


def select_device(name: str) -> torch.device:
    """Return the device called `name`. "auto" is the GPU if kernels run on it, otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() and not _get_fallback_reason() else "cpu")
    available_names = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    name = name.lower()
    if name not in available_names and f"{name}:0" not in available_names:
        raise InputError(f"there is no device {name!r} here: use {' or '.join(['auto', *available_names])}")
    if name != "cpu" and (reason := _probe_device(name)):
        raise InputError(f"the device {name!r} cannot be used ({reason}): use cpu")
    return torch.device(name)


def get_device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"


def describe_selected_device(name: str) -> str:
    """Describe the device that `name` selects, with the reason if "auto" fell back to the CPU."""
    if name == "auto" and torch.cuda.is_available() and (reason := _get_fallback_reason()):
        return f"CPU (GPU unusable: {reason})"
    return get_device_name(select_device(name))


@functools.cache
def _get_fallback_reason() -> str:
    """Return why the default GPU is unusable, or "". Cached, so that the warning is logged once."""
    if reason := _probe_device("cuda"):
        logger.warning("note: using the CPU, because the GPU cannot be used (%s)", reason)
    return reason


@kernel
def _increment_values(task: Task, values: Array) -> None:
    for index in outer_range(task, len(values)):
        values[index] += 1


@functools.cache
def _probe_device(name: str) -> str:
    """Run one torch kernel and one Numba kernel, and return the first line of any error, or "".

    `torch.cuda.is_available()` is also true for a GPU whose architecture this build has no kernels for,
    and Numba needs CUDA libraries that torch does not.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            values = torch.ones(1, device=name).add_(1)
            _increment_values.launch((1, 1), values)
            values.item()
    except Exception as error:  # Numba's CUDA errors share no other base class.
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""


def supports_bfloat16(device: torch.device) -> bool:
    """Return whether the hardware does: emulated bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def create_autocast_context(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=supports_bfloat16(device))
