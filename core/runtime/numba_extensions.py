"""The additions to Numba's CPU target that let LLVM vectorize kernels. Imported only to compile."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler import Compiler
from numba.extending import intrinsic

from core.runtime.compilation import TILE_BUFFER_SIZE


class NoAliasCompiler(Compiler):
    """Declares that arguments do not overlap. LLVM cannot check that at run time for a loop that gathers."""

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        return super().define_pipelines()


@intrinsic
def allocate_on_stack(_typing_context: Any) -> Any:
    def generate_code(_context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, ir.FloatType(), TILE_BUFFER_SIZE)

    return types.CPointer(types.float32)(), generate_code
