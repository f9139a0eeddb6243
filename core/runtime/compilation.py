"""Compiling Python functions with Numba, and calling the cached machine code without it.

Importing Numba and loading from its own cache would add over a second to every process. Compiled functions
allocate nothing, and call only `math`, NumPy's scalar functions, the built-ins and device functions.
"""

from __future__ import annotations

import ctypes
import functools
import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from core.runtime import object_cache

type Function = Callable[..., Any]
type CompilationListener = Callable[[float | None], None]
# An argument's type: a scalar dtype, (dtype, dimension count, layout) or ("tuple", *element types).
type ArgumentType = Any

SUCCESS_STATUSES = (0, -2)  # Numba's return codes for a value and for None
TILE_BUFFER_SIZE = 2048

_device_functions: set[Function] = set()
_native_functions: list[NativeFunction] = []
_listeners: list[CompilationListener] = []
_compilation_lock = threading.Lock()


def device_function[F: Function](function: F) -> F:
    """Mark `function` as callable from compiled code. It stays callable from Python."""
    _device_functions.add(function)
    return function


@device_function
def allocate_tile_buffer() -> Any:
    """Return uninitialized float32 storage, on the CPU's stack or in CUDA's shared memory."""
    return np.empty(TILE_BUFFER_SIZE, np.float32)


@contextmanager
def report_compilation(listener: CompilationListener) -> Iterator[None]:
    """Call `listener` on the compiling thread: with the loaded fraction of all functions, then with None."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def _notify_listeners() -> Iterator[None]:
    fraction = sum(function.is_loaded for function in _native_functions) / len(_native_functions)
    for listener in _listeners:
        listener(fraction)
    try:
        yield
    finally:
        for listener in _listeners:
            listener(None)


class NativeFunction:
    """Takes arrays, scalars and tuples, and returns None or a scalar. It runs without the GIL."""

    def __init__(self, function: Function, is_kernel: bool = False) -> None:
        """A kernel's float constants are float32, and the arrays that it writes overlap no other argument."""
        self.function, self._is_kernel = function, is_kernel
        self._overloads: dict[tuple[ArgumentType, ...], tuple[Function, Any]] = {}
        _native_functions.append(self)

    @property
    def is_loaded(self) -> bool:
        return bool(self._overloads)

    def __call__(self, *arguments: Any) -> Any:
        return self.bind(*arguments)()

    def bind(self, *arguments: Any) -> Callable[[], Any]:
        """Return the call as a closure that does almost no work under the GIL."""
        values: list[Any] = []
        signature = tuple([_flatten_argument(argument, values) for argument in arguments])
        entry_point, result_type = self._overloads.get(signature) or self._load_overload(signature)

        def call_native_code(_owners: object = arguments) -> Any:  # The default keeps the arrays alive.
            result, exception = (result_type or ctypes.c_void_p)(), ctypes.c_void_p()
            if entry_point(ctypes.byref(result), ctypes.byref(exception), *values) not in SUCCESS_STATUSES:
                raise RuntimeError(f"the compiled function {self.function.__name__} raised an exception")
            return result.value if result_type else None

        return call_native_code

    def _load_overload(self, signature: tuple[ArgumentType, ...]) -> tuple[Function, Any]:
        with _compilation_lock:
            if signature not in self._overloads:
                source_path, name = Path(self.function.__code__.co_filename), self.function.__name__
                key = f"{signature} {_compute_file_checksum(__file__)} {describe_dependencies(self.function)}"
                path = object_cache.get_cache_path(source_path, name, key)
                if (code := object_cache.read_object_code(path)) is None:
                    with _notify_listeners():
                        code = _compile_function(self.function, signature, self._is_kernel)
                    object_cache.write_object_code(path, code)
                parameter_types = [ctypes.c_void_p] * 2 + _list_c_types(("tuple", *signature))
                entry_point = ctypes.CFUNCTYPE(ctypes.c_int, *parameter_types)(
                    object_cache.link_object_code(code)
                )
                result_type = (
                    None if code.return_type == "none" else np.ctypeslib.as_ctypes_type(code.return_type)
                )
                self._overloads[signature] = entry_point, result_type
            return self._overloads[signature]


def native_function(function: Function) -> NativeFunction:
    return NativeFunction(function)


def link_callees(
    function: Function, compile_callee: Function, intrinsics: Mapping[Function, Function], use_float32: bool
) -> Function:
    """Return a copy of `function` that calls its device functions, compiled, or their `intrinsics`."""
    compiled_callees = dict(intrinsics)

    def link_function(original: Function) -> Function:
        namespace, code = dict(original.__globals__), original.__code__
        if use_float32:  # One float64 constant would promote its whole expression.
            namespace = {name: _narrow_constant(value) for name, value in namespace.items()}
            code = code.replace(co_consts=_narrow_constant(code.co_consts))
        for name, callee in _find_callees(original).items():
            if callee not in compiled_callees:
                compiled_callees[callee] = compile_callee(link_function(callee))
            namespace[name] = compiled_callees[callee]
        return FunctionType(code, namespace, original.__name__, original.__defaults__)

    return link_function(function)


def _narrow_constant(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_narrow_constant, value))
    return np.float32(value) if type(value) is float else value


@functools.cache
def describe_dependencies(function: Function) -> str:
    """Return the source checksums and the global constants of `function` and its callees."""
    referenced_globals = (function.__globals__.get(name) for name in function.__code__.co_names)
    constants = [
        np.asarray(value).tolist() if isinstance(value, np.ndarray) else value
        for value in referenced_globals
        if isinstance(value, int | float | tuple | np.generic | np.ndarray)
    ]
    callees = map(describe_dependencies, _find_callees(function).values())
    return "\n".join([_compute_file_checksum(function.__code__.co_filename), repr(constants), *callees])


@functools.cache
def _compute_file_checksum(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _find_callees(function: Function) -> dict[str, Function]:
    referenced_globals = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    return {
        name: value
        for name, value in referenced_globals.items()
        if isinstance(value, FunctionType) and value in _device_functions
    }


def _flatten_argument(argument: Any, values: list[Any]) -> ArgumentType:
    """Append `argument` to `values` as Numba's calling convention passes it, and return its type."""
    if isinstance(argument, np.ndarray):
        # The first two fields, for reference counting, are unused without Numba's runtime.
        values += (
            0,
            0,
            argument.size,
            argument.itemsize,
            argument.ctypes.data,
            *argument.shape,
            *argument.strides,
        )
        return _get_type_code(argument.dtype), argument.ndim, "C" if argument.flags.c_contiguous else "A"
    if isinstance(argument, tuple):
        return "tuple", *[_flatten_argument(element, values) for element in argument]
    values.append(argument.item() if isinstance(argument, np.generic) else argument)
    return _get_type_code(type(argument))  # type: ignore[arg-type]


@functools.cache
def _get_type_code(scalar_type: type | np.dtype) -> str:
    return np.dtype(scalar_type).str


def _list_c_types(argument_type: ArgumentType) -> list[Any]:
    if isinstance(argument_type, str):
        return [np.ctypeslib.as_ctypes_type(argument_type)]
    if argument_type[0] == "tuple":
        return [c_type for element_type in argument_type[1:] for c_type in _list_c_types(element_type)]
    pointer, size = ctypes.c_void_p, ctypes.c_ssize_t
    return [pointer, pointer, size, size, pointer, *[size] * (2 * argument_type[1])]


def _convert_to_numba_type(argument_type: ArgumentType) -> Any:
    import numba

    if isinstance(argument_type, str):
        return numba.from_dtype(np.dtype(argument_type))
    if argument_type[0] == "tuple":
        return numba.types.Tuple.from_types(list(map(_convert_to_numba_type, argument_type[1:])))
    return numba.types.Array(_convert_to_numba_type(argument_type[0]), *argument_type[1:])


def _compile_function(
    function: Function, signature: Sequence[ArgumentType], is_kernel: bool
) -> object_cache.ObjectCode:
    import numba

    from core.runtime.numba_extensions import NoAliasCompiler, allocate_on_stack

    # Without Numba's runtime (_nrt), the code counts no references and links against libm alone.
    compile_function = functools.partial(
        numba.njit,
        fastmath=True,
        error_model="numpy",
        _nrt=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    intrinsics = {allocate_tile_buffer: allocate_on_stack}
    linked_function = link_callees(function, compile_function(forceinline=True), intrinsics, is_kernel)
    dispatcher = compile_function(**{"pipeline_class": NoAliasCompiler} if is_kernel else {})(linked_function)
    numba_signature = tuple(map(_convert_to_numba_type, signature))
    dispatcher.compile(numba_signature)
    result: Any = dispatcher.overloads[numba_signature]
    assembly = dispatcher.inspect_llvm(numba_signature)
    _check_linkage(assembly, result.fndesc.mangled_name, 2 + len(_list_c_types(("tuple", *signature))))
    return_type = str(result.signature.return_type)
    return object_cache.ObjectCode(
        result.fndesc.mangled_name, return_type, object_cache.emit_object_code(assembly)
    )


def _check_linkage(assembly: str, symbol: str, parameter_count: int) -> None:
    """Reject code that would crash a process that loads it from the cache."""
    import llvmlite.binding as llvm

    module = llvm.parse_assembly(assembly)
    if len(list(module.get_function(symbol).arguments)) != parameter_count:
        raise TypeError(f"Numba's calling convention for {symbol} is not the expected one")
    for function in module.functions:
        if function.is_declaration and function.name.startswith(("numba", "NRT", "Py")):
            raise TypeError(f"{symbol} calls {function.name}, which needs Numba at run time")
