import importlib.util
import subprocess
import sys

import numpy as np
import pytest

from core.runtime.compilation import report_compilation

SOURCE = """
import math
from core.runtime.compilation import device_function, native_function

SCALE = {scale}

@device_function
def scale_value(value):
    return SCALE * math.exp(value)

@native_function
def accumulate(source, target, offsets, negate):
    total = 0.0
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = scale_value(source[row, column]) + offsets[0] + offsets[1]
            total += target[row, column]
    return -total if negate else total
"""


@pytest.fixture
def module_path(tmp_path):
    (tmp_path / "example.py").write_text(SOURCE.format(scale=2))
    return tmp_path / "example.py"


def load_function(module_path):
    spec = importlib.util.spec_from_file_location("example", module_path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.accumulate


def call_example(module_path, **overrides):
    """Load the module anew, and return its function's result and the number of compilations."""
    function = load_function(module_path)
    function.function.__globals__.update(overrides)
    fractions = []
    with report_compilation(fractions.append):
        return function(np.zeros((1, 1)), np.zeros((1, 1)), (0, 0.0), False), fractions.count(None)


def test_native_function_passes_strided_arrays_tuples_and_scalars(module_path):
    source, target = np.arange(24, dtype=np.uint8).reshape(4, 6)[::-1, ::2].T, np.zeros((3, 4), np.float32)
    total = load_function(module_path)(source, target, (3, np.float32(0.5)), True)
    expected = 2 * np.exp(source.astype(float)) + 3.5
    np.testing.assert_allclose(target, expected, rtol=1e-6)
    assert total == pytest.approx(-expected.sum())


def test_native_function_loads_from_cache_without_numba(module_path):
    assert call_example(module_path) == (2, 1)
    script = f"""
import sys, numpy as np
sys.path.insert(0, {str(module_path.parent)!r})
from example import accumulate as function
print(function(np.zeros((1, 1)), np.zeros((1, 1)), (0, 0.0), False), "numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["2.0", "False"]


def test_native_function_recompiles_when_constant_of_callee_changes(module_path):
    call_example(module_path)
    assert call_example(module_path, SCALE=5) == (5, 1)


def test_native_function_recompiles_corrupted_cache_file(module_path):
    call_example(module_path)
    (cache_path,) = module_path.parent.glob("__pycache__/*.kernel")
    cache_path.write_bytes(cache_path.read_bytes()[:-10])
    assert call_example(module_path) == (2, 1)
    assert call_example(module_path) == (2, 0)
