"""Recognizing the different errors by which libraries report that memory is exhausted."""

import sys

OUT_OF_MEMORY_MESSAGE = "out of memory: use fewer or smaller cameras, or close other programs"
GPU_OUT_OF_MEMORY_MESSAGE = "the GPU is out of memory: use fewer or smaller cameras, or the CPU"
# torch's CPU allocator and OpenCV have no exception type for it.
_ALLOCATION_FAILURE_TEXTS = ("DefaultCPUAllocator", "bad_alloc", "Insufficient memory")


def is_gpu_out_of_memory(error: BaseException) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(error, torch.OutOfMemoryError)


def is_out_of_memory(error: BaseException) -> bool:
    return (
        isinstance(error, MemoryError)
        or is_gpu_out_of_memory(error)
        or any(text in str(error) for text in _ALLOCATION_FAILURE_TEXTS)
    )
