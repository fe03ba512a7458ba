"""Eight doubles, or sixteen singles, that Numba treats as one number.

Our matrices are too small for BLAS or the loop vectoriser to pay off, so the kernels work on several
problems at once. LLVM maps the type to whatever the processor has: AVX-512, AVX2 or NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

WIDTH = 8
intrinsic: Callable[..., Any] = extending.intrinsic  # its stubs count the typing context as an argument
_VECTORS = {
    types.float64: ir.VectorType(ir.DoubleType(), WIDTH),
    types.float32: ir.VectorType(ir.FloatType(), 2 * WIDTH),
}


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes of {dtype}")


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTORS[kind.dtype]))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, index_kind = signature.args[:2]
    index = zip(cgutils.unpack_tuple(builder, arguments[1]), index_kind, strict=True)
    offsets = [context.cast(builder, value, of, types.intp) for value, of in index]
    array = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, [*offsets, cgutils.intp_t(0)])
    return builder.bitcast(first, _VECTORS[kind.dtype].as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[*index, :]`, for a contiguous array whose last axis holds 64 bytes."""
    signature = _Lanes(array.dtype)(array, index)
    return signature, lambda c, builder, s, a: builder.load(_address(c, builder, s, a), align=4)


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[*index, :] = value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, index, value), generate


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """The number in every lane."""
    dtype = number if number == types.float32 else types.float64
    vector = _VECTORS[dtype]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(vector(None), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))

    return _Lanes(dtype)(dtype), generate


def _define(operators: list[Callable[..., Any]], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return b(a, b), lambda c, builder, s, ab: getattr(builder, instruction)(*ab, flags=["contract"])

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba matches this signature with the lambdas'
        if isinstance(b, _Lanes):
            return (lambda a, b: apply(a, b)) if a == b else (lambda a, b: apply(spread(a), b))
        return None

    for each in operators:
        overload(each)(choose)


_define([operator.add, operator.iadd], "fadd")
_define([operator.sub, operator.isub], "fsub")
_define([operator.mul], "fmul")
_define([operator.truediv], "fdiv")
