"""The one vector operation that summing rows needs. LLVM would keep the sums in memory, at several times the cost."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from corpus_ops.jit.intrinsics import pointer_to

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT64 = ir.IntType(64)


@intrinsic
def add_lanes(typing: Any, total: Any, column: Any, matrix: Any, starts: Any, first: Any, stop: Any) -> Any:
    """To the LANES float32 from `total[column]` on, add the same columns of some rows, one row after the other.

    `matrix` is bytes, however they are aligned, and the rows begin at `starts[first:stop]` in it.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        sums_at = pointer_to(context, builder, total, args[0], args[1], _VECTOR, 4 * LANES)
        sums = cgutils.alloca_once_value(builder, builder.load(sums_at, align=4))
        with cgutils.for_range(builder, args[5], start=args[4]) as loop:
            start = builder.load(pointer_to(context, builder, starts, args[3], loop.index, _INT64, 8))
            at = builder.add(start, builder.mul(args[1], _INT64(4)))
            row = builder.load(pointer_to(context, builder, matrix, args[2], at, _VECTOR, 4 * LANES), align=1)
            builder.store(builder.fadd(builder.load(sums), row), sums)
        builder.store(builder.load(sums), sums_at, align=4)

    return types.void(total, types.int64, matrix, starts, types.int64, types.int64), build
