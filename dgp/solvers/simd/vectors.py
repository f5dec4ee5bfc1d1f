"""Short vectors as values in numba code, for inner loops that must stay in registers.

LLVM maps a vector of any length onto the registers that the processor has, so the same source is
right everywhere. Operators work lane by lane on two vectors of one type, or on a vector and a
number. Comparisons give masks, for `where` and `any_lane`. Each operator rounds, and only `fused`
joins two, so results do not depend on how the compiler arranges the code around them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model


class Vector(types.Type):
    def __init__(self, dtype: types.Type, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _pointer(context: Any, builder: Any, array: Any, value: Any, start: Any, vector: Vector) -> Any:
    data = context.make_array(array)(context, builder, value).data
    return builder.bitcast(builder.gep(data, [start]), context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """`array.flat[start : start + lanes]` of a C-contiguous array, with no bounds check."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, array, args[0], args[1], vector)
        return builder.load(pointer, align=1, typ=context.get_value_type(vector))

    return vector(array, types.intp, lanes), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, args[0], args[1], vector), align=1)

    return (types.void(array, types.intp, vector), emit) if array.dtype == vector.dtype else None


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Ask for the cache line of `array.flat[start]`, which need not exist, and do not wait."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        line = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        read, second_level, of_data = map(ir.IntType(32), (0, 2, 1))
        prototype = ir.FunctionType(ir.VoidType(), [line.type, *[read.type] * 3])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [line, read, second_level, of_data])

    return types.void(array, types.intp), emit


def _repeat(context: Any, builder: Any, vector: Vector, scalar: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(context.get_value_type(vector)(None), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, vector.lanes)(None))


@intrinsic(prefer_literal=True)
def splat(typing: Any, scalar: Any, lanes: Any) -> Any:
    """`scalar` in every lane."""
    vector = Vector(types.unliteral(scalar), lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(context, builder, vector, args[0])

    return vector(vector.dtype, lanes), emit


@intrinsic(prefer_literal=True)
def resize(typing: Any, vector: Any, lanes: Any) -> Any:
    """The first `lanes` of a vector, which is repeated if it is shorter."""
    result = Vector(vector.dtype, lanes.literal_value)
    places = [lane % vector.lanes for lane in range(result.lanes)]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = ir.VectorType(ir.IntType(32), result.lanes)(places)
        return builder.shuffle_vector(args[0], args[0], mask)

    return result(vector, lanes), emit


def _call(builder: Any, name: str, vector: Vector, args: Any, result: Any = None) -> Any:
    kind = "f" if isinstance(vector.dtype, types.Float) else "i"
    bits = 1 if vector.dtype == types.boolean else vector.dtype.bitwidth
    prototype = ir.FunctionType(result or args[0].type, [arg.type for arg in args])
    name = f"llvm.{name}.v{vector.lanes}{kind}{bits}"
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), args)


def _unary(name: str) -> Any:
    @intrinsic
    def lanewise(typing: Any, vector: Any) -> Any:
        return vector(vector), lambda context, builder, _, args: _call(builder, name, vector, args)

    return lanewise


popcount = _unary("ctpop")  # the number of set bits in each lane
sqrt = _unary("sqrt")
absolute = _unary("fabs")


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.or", mask, args, ir.IntType(1))

    return types.boolean(mask), emit


@intrinsic
def reinterpret(typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as another type of the same width."""
    result = Vector(dtype.instance_type, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def to_float32(typing: Any, vector: Any) -> Any:
    """Integers, read as signed."""
    result = Vector(types.float32, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], context.get_value_type(result))

    return result(vector), emit


def _common(*operands: Any) -> Vector | None:
    """The one type of vector among operands that are otherwise numbers."""
    others = {o for o in operands if not isinstance(o, types.Number)}
    only = others.pop() if len(others) == 1 else None
    return only if isinstance(only, Vector) else None


def _widen(context: Any, builder: Any, vector: Vector, kinds: Any, values: Any) -> list[Any]:
    return [
        value
        if kind == vector
        else _repeat(context, builder, vector, context.cast(builder, value, kind, vector.dtype))
        for kind, value in zip(kinds, values, strict=True)
    ]


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    vector = _common(chosen, other) or Vector(types.float32, mask.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = _widen(context, builder, vector, signature.args[1:], args[1:])
        return builder.select(args[0], *pair)

    return vector(mask, chosen, other), emit


@intrinsic
def fused(typing: Any, left: Any, right: Any, more: Any) -> Any:
    """left × right + more, in one instruction where the processor has it."""
    vector = _common(left, right, more)
    assert vector is not None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = _widen(context, builder, vector, signature.args, args)
        return _call(builder, "fmuladd", vector, operands)

    return vector(left, right, more), emit


def _define(
    operators: tuple[Callable[..., Any], ...], instruction: Callable[..., Any], mask: bool = False
) -> None:
    @intrinsic
    def lanewise(typing: Any, left: Any, right: Any) -> Any:
        vector = _common(left, right)
        assert vector is not None

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pair = _widen(context, builder, vector, signature.args, args)
            return instruction(builder, isinstance(vector.dtype, types.Float), *pair)

        return (Vector(types.boolean, vector.lanes) if mask else vector)(left, right), emit

    def implementation(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: lanewise(left, right)) if _common(left, right) else None

    for function in operators:
        overload(function)(implementation)


def _arithmetic(integer: str, floating: str = "") -> Callable[..., Any]:
    return lambda builder, is_float, *pair: getattr(builder, floating if is_float else integer)(
        *pair
    )


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, is_float, *pair: (
        builder.fcmp_ordered if is_float else builder.icmp_unsigned
    )(symbol, *pair)


# Integers shift and compare as unsigned.
_define((operator.add, operator.iadd), _arithmetic("add", "fadd"))
_define((operator.sub, operator.isub), _arithmetic("sub", "fsub"))
_define((operator.mul, operator.imul), _arithmetic("mul", "fmul"))
_define((operator.truediv,), _arithmetic("", "fdiv"))
_define((operator.and_, operator.iand), _arithmetic("and_"))
_define((operator.or_,), _arithmetic("or_"))
_define((operator.xor, operator.ixor), _arithmetic("xor"))
_define((operator.lshift,), _arithmetic("shl"))
_define((operator.rshift,), _arithmetic("lshr"))
_define((operator.lt,), _comparison("<"), mask=True)
_define((operator.gt,), _comparison(">"), mask=True)
