"""Machine code on disk: storing it, and linking it into this process with LLVM."""

from __future__ import annotations

import functools
import hashlib
import os
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_link_lock = threading.Lock()
_execution_engines: list[Any] = []  # Each owns the memory of one linked function.


@dataclass(frozen=True)
class ObjectCode:
    symbol: str
    return_type: str  # the name of a NumPy scalar type, or "none"
    content: bytes


def get_cache_path(source_path: Path, name: str, key: str) -> Path:
    """Return where the code for `key` belongs: beside Python's bytecode, unless that is read-only."""
    directory = source_path.parent / "__pycache__"
    if not os.access(directory if directory.exists() else directory.parent, os.W_OK):
        directory = user_cache_path("PerspectiveNet", appauthor=False) / "kernels"
    digest = hashlib.sha256(f"{key} {_describe_host()}".encode()).hexdigest()
    return directory / f"{source_path.stem}.{name}.{digest[:16]}.kernel"


def read_object_code(path: Path) -> ObjectCode | None:
    """Return None if the file is missing or corrupted."""
    try:
        checksum, _, payload = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    if checksum != _compute_checksum(payload):
        return None
    symbol, return_type, content = payload.split(b"\n", 2)
    return ObjectCode(symbol.decode(), return_type.decode(), content)


def write_object_code(path: Path, code: ObjectCode) -> None:
    """A failure is ignored: it only makes the next process compile again."""
    payload = b"\n".join([code.symbol.encode(), code.return_type.encode(), code.content])
    temporary_path = path.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path.write_bytes(_compute_checksum(payload) + b"\n" + payload)
        temporary_path.replace(path)


def emit_object_code(llvm_assembly: str) -> bytes:
    import llvmlite.binding as llvm

    return _create_target_machine().emit_object(llvm.parse_assembly(llvm_assembly))


def link_object_code(code: ObjectCode) -> int:
    """Return the address of `code.symbol`. It stays valid for the life of the process."""
    import llvmlite.binding as llvm

    with _link_lock:
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _create_target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code.content))
        engine.finalize_object()
        _execution_engines.append(engine)
        return engine.get_function_address(code.symbol)


def _compute_checksum(payload: bytes) -> bytes:
    return hashlib.sha256(payload).hexdigest().encode()


@functools.cache
def _describe_host() -> tuple[str, str, str]:
    """Return LLVM's target triple, CPU name and CPU features."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _create_target_machine() -> Any:
    """With the options of Numba's own JIT."""
    import llvmlite.binding as llvm

    triple, cpu_name, features = _describe_host()
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(cpu_name, features, 3, relocation, "jitdefault", jit=True)
