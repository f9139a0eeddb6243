"""Counting kernel launches and host synchronizations: measured on a GPU, predicted on a CPU."""

from collections.abc import Callable
from dataclasses import dataclass
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.profiler import ProfilerActivity, profile
from torch.utils._python_dispatch import TorchDispatchMode

from core.runtime.kernels import Kernel

# Each copies between the host and the device, or has an output whose size depends on the data.
SYNCHRONIZING_FUNCTIONS = frozenset(
    {"item", "tolist", "cpu", "nonzero", "unique", "__float__", "__int__", "__bool__", "tensor", "new_tensor"}
)


@dataclass
class OperationCounts:
    launch_count: int = 0
    synchronization_count: int = 0


def count_operations(work: Callable[[], object], device: torch.device) -> OperationCounts:
    return _profile_cuda(work) if device.type == "cuda" else _trace_cpu(work)


def _profile_cuda(work: Callable[[], object]) -> OperationCounts:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        work()
    names = [event.name for event in profiler.events()]
    return OperationCounts(
        sum("LaunchKernel" in name for name in names),
        sum(name.endswith("StreamSynchronize") for name in names),
    )


def _trace_cpu(work: Callable[[], object]) -> OperationCounts:
    """Count the operations that would launch a kernel or synchronize if their tensors were on a GPU."""
    counts, launch = OperationCounts(), Kernel.launch

    class SynchronizationCounter(TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            counts.synchronization_count += function.__name__ in SYNCHRONIZING_FUNCTIONS
            return function(*arguments, **(keywords or {}))

    class LaunchCounter(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
            counts.launch_count += not operator.is_view and "empty" not in operator.name()
            return operator(*arguments, **(keywords or {}))

    def count_launch(kernel, shape, *arguments):
        counts.launch_count += any(isinstance(argument, torch.Tensor) for argument in arguments)
        launch(kernel, shape, *arguments)

    with SynchronizationCounter(), LaunchCounter(), patch.object(Kernel, "launch", count_launch):
        work()
    return counts
