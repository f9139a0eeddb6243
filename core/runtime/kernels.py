"""Kernels that are written once in Python and compiled by Numba for the CPU or for CUDA.

A kernel's first parameter is an opaque `task`. It loops with `outer_range(task, n)`, optionally
`middle_range(n)`, and `inner_range(n)`. CPU threads split the outer loop; CUDA threads split all three.
Kernels allocate nothing, and call only `math`, the built-ins and functions marked `@device_function`.

Float constants are float32, but Numba promotes float32 with any integer to float64: write `2.0 * x` and
`to_float(column)`. LLVM vectorizes an inner loop that has no other loop and no scattered store in it. Hot
kernels therefore run several such loops over a tile of TILE_WIDTH lanes, and pass values in a tile buffer.
"""

from __future__ import annotations

import functools
import importlib
import math
import zlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from core.runtime.compilation import (
    TILE_BUFFER_SIZE,
    Function,
    NativeFunction,
    describe_dependencies,
    link_callees,
)
from core.runtime.compilation import allocate_tile_buffer as allocate_tile_buffer
from core.runtime.compilation import device_function as device_function

type Task = tuple[int, int]  # index and count of the CPU threads
type Index = Any  # an integer of any width and signedness
type Array = Any  # a NumPy array on the CPU, a Numba device array on CUDA

TILE_WIDTH = 64  # also the size of a CUDA block, so that each thread keeps one lane
MAX_CUDA_GRID_SIZE = 65_535
# Waking another thread costs about as much as this many iterations.
MIN_ITERATIONS_PER_THREAD = 8000

to_float: Any = np.float32
cuda: Any  # imported at the first CUDA launch
_thread_pool = ThreadPoolExecutor(thread_name_prefix="kernel")


@device_function
def outer_range(task: Task, count: int) -> range:
    return range(task[0], count, task[1])


@device_function
def middle_range(count: int) -> range:
    return range(count)


@device_function
def inner_range(count: int) -> range:
    return range(count)


@device_function
def count_tiles(width: int) -> int:
    return (width + TILE_WIDTH - 1) // TILE_WIDTH


@device_function
def to_index(value: float) -> Index:
    """Truncate a non-negative `value`. AVX2 converts only to int32, and unsigned indices do not wrap."""
    return np.uint32(np.int32(value))


@device_function
def floor_float(value: float) -> float:
    """`value` must be from 0 to 2**31. CUDA lacks `np.floor`, and `math.floor` returns an integer."""
    return to_float(np.int32(value))


def get_tile_offsets(channel_count: int) -> range:
    """Return where each channel starts in a tile buffer."""
    if channel_count * TILE_WIDTH > TILE_BUFFER_SIZE:
        raise ValueError(f"a tile buffer cannot hold {channel_count} channels")
    return range(0, channel_count * TILE_WIDTH, TILE_WIDTH)


def get_tiled_shape(height: int, width: int) -> tuple[int, int, int]:
    """Return the launch shape of a kernel that loops over rows, tiles and lanes."""
    return height, count_tiles(width), TILE_WIDTH


@device_function
def atomic_max(array: Array, index: tuple[int, ...], value: float) -> None:
    """On the CPU this is not atomic: each outer iteration must write to its own part of `array`."""
    array[index] = max(array[index], value)


class Kernel:
    """Compiled at its first launch on each kind of device, and cached on disk."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self._cpu_function = NativeFunction(function, is_kernel=True)

    def launch(self, shape: tuple[int, ...], *arguments: Any) -> None:
        """Run on the device of the tensors in `arguments`. Given only NumPy arrays, use the calling thread.

        `shape` contains the loop counts: (outer, inner) or (outer, middle, inner).
        """
        if not math.prod(shape):
            return
        tensors = list(filter(_is_tensor, arguments))
        if any(tensor.is_cuda for tensor in tensors):
            self.launch_on_cuda(shape, *arguments)
            return
        arrays = [argument.numpy() if _is_tensor(argument) else argument for argument in arguments]
        thread_count = 1
        if tensors:
            import torch

            max_thread_count = min(shape[0], math.prod(shape) // MIN_ITERATIONS_PER_THREAD + 1)
            thread_count = min(torch.get_num_threads(), max_thread_count)
        first_call, *other_calls = (
            self._cpu_function.bind((index, thread_count), *arrays) for index in range(thread_count)
        )
        futures = [_thread_pool.submit(call) for call in other_calls]
        first_call()
        for future in futures:
            future.result()

    def launch_on_cuda(self, shape: tuple[int, ...], *arguments: Any) -> None:
        """Queue the kernel on the default stream, as torch does. CPU tensors need Numba's CUDA simulator."""
        from numba import cuda

        outer_count, middle_count, inner_count = shape if len(shape) == 3 else (shape[0], 1, shape[1])
        block_size = min(inner_count, TILE_WIDTH)
        grid = (
            math.ceil(inner_count / block_size),
            min(middle_count, MAX_CUDA_GRID_SIZE),
            min(outer_count, MAX_CUDA_GRID_SIZE),
        )
        arrays = []
        for argument in arguments:
            if _is_tensor(argument) and argument.is_cuda:
                if cuda.get_current_device().id != argument.device.index:
                    cuda.select_device(argument.device.index)
                argument = cuda.as_cuda_array(argument, sync=False)
            arrays.append(argument.numpy() if _is_tensor(argument) else argument)
        self._cuda_function[grid, block_size]((0, 1), *arrays)

    def link_for_cuda(self) -> Function:
        """Return the Python function that Numba compiles for CUDA."""
        intrinsics = _create_cuda_intrinsics()
        return link_callees(self.function, cuda.jit(device=True, fastmath=True), intrinsics, use_float32=True)

    @functools.cached_property
    def _cuda_function(self) -> Any:
        import warnings

        from numba import cuda

        # Small images fill few blocks, which is expected.
        warnings.filterwarnings("ignore", ".*Grid size .* GPU under-utilization")
        function = self.link_for_cuda()
        # Numba's cache watches only the kernel's own file, so the name carries its dependencies' checksum.
        checksum = zlib.crc32(describe_dependencies(self.function).encode())
        function.__qualname__ = f"{function.__name__}_{checksum:08x}"
        return cuda.jit(cache=True, fastmath=True)(function)


def kernel(function: Function) -> Kernel:
    return Kernel(function)


def _is_tensor(argument: object) -> bool:
    """Duck typing lets references be prepared while torch is still being imported."""
    return hasattr(argument, "is_cuda")


def _create_cuda_intrinsics() -> dict[Function, Function]:
    # numba-cuda 0.30 registers np.row_stack, an alias that NumPy 2.5 removed, before it compiles anything.
    vars(np).setdefault("row_stack", np.vstack)
    # A global, since Numba's simulator replaces the `cuda` among a function's globals.
    global cuda
    cuda = importlib.import_module("numba.cuda")

    def cuda_outer_range(task: Task, count: int) -> range:
        return range(cuda.blockIdx.z, count, cuda.gridDim.z)

    def cuda_middle_range(count: int) -> range:
        return range(cuda.blockIdx.y, count, cuda.gridDim.y)

    def cuda_inner_range(count: int) -> range:
        return range(cuda.grid(1), count, cuda.gridsize(1))

    def cuda_atomic_max(array: Array, index: tuple[int, ...], value: float) -> None:
        cuda.atomic.max(array, index, value)

    def cuda_allocate_tile_buffer() -> Array:
        return cuda.shared.array(TILE_BUFFER_SIZE, np.float32)

    replacements: dict[Function, Function] = {
        outer_range: cuda_outer_range,
        middle_range: cuda_middle_range,
        inner_range: cuda_inner_range,
        atomic_max: cuda_atomic_max,
    }
    intrinsics = {original: cuda.jit(device=True)(function) for original, function in replacements.items()}
    # Only an inlined function may return an array that it allocates.
    return intrinsics | {
        allocate_tile_buffer: cuda.jit(device=True, inline="always")(cuda_allocate_tile_buffer)
    }
