"""A Numba pipeline in which a computed index is never negative, as with Cython's `wraparound=False`.

Numba makes every lookup test its index, so that -1 can mean the last item. In engines made of small lookups
that is a large share of all instructions. It skips the test for unsigned indices, so this makes them all so.
"""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import GenericRewrites
from numba.extending import intrinsic


@intrinsic
def _unsigned(typing: Any, index: Any) -> Any:
    def convert(given: Any) -> Any:
        if isinstance(given, types.BaseTuple):
            return types.BaseTuple.from_types([convert(part) for part in given])
        return types.uint64 if isinstance(given, types.Integer) else given

    return convert(index)(index), lambda context, builder, typed, args: context.cast(
        builder, args[0], index, convert(index)
    )


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):
    _name = "petri_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            body = []
            for statement in block.body:
                lookup = statement.value if isinstance(statement, ir.Assign) else statement
                if isinstance(lookup, ir.SetItem) or (isinstance(lookup, ir.Expr) and lookup.op == "getitem"):
                    at = statement.loc
                    function, index = block.scope.make_temp(at), block.scope.make_temp(at)
                    body.append(ir.Assign(ir.Global("_unsigned", _unsigned, at), function, at))
                    body.append(ir.Assign(ir.Expr.call(function, [lookup.index], (), at), index, at))
                    lookup.index = index
                body.append(statement)
            block.body = body
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


class Pipeline(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndices, GenericRewrites)
        passes.finalize()
        return [passes]
