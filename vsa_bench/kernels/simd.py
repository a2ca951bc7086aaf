"""512-bit vectors as values in numba code, for loops that the compiler cannot vectorise alone.

These are generic LLVM vectors, so narrower machines split them; a few calls name the processor they need.
A vector supports ``+ - * ^ & | <<`` and, if unsigned, ``>>`` with another of its type. Offsets count elements of a
C-contiguous array as if it were flat, and are not checked.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_jitable, register_model

BITS = 512
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
HAS_AVX512 = "+avx512f" in _FEATURES
HAS_POPCOUNT = "+avx512vpopcntdq" in _FEATURES
HAS_DOT4 = "+avx512vnni" in _FEATURES
HAS_AVX2 = "+avx2" in _FEATURES


class SimdVector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        self.lanes = BITS // element.bitwidth
        self.is_float = isinstance(element, types.Float)
        super().__init__(f"SimdVector({element})")


@register_model(SimdVector)
class _SimdModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: SimdVector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


@register_jitable
def aligned(count: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, in a kernel or outside one."""
    spare = np.zeros(count + 64, dtype)
    skip = -np.int64(spare.ctypes.data) % 64 // spare.itemsize
    return spare[skip : skip + count]


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(SimdVector(array_type.dtype))
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _spread(builder: Any, vector: Any, scalar: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The 64 bytes that start at an offset."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=1)

    return SimdVector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.intp, SimdVector(array.dtype)), emit


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """A scalar in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(builder, context.get_value_type(signature.return_type), arguments[0])

    return SimdVector(scalar)(scalar), emit


@intrinsic
def broadcast(_: Any, array: Any, offset: Any) -> Any:
    """The element at an offset, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        element = builder.bitcast(_address(context, builder, array, *arguments), vector.element.as_pointer())
        return _spread(builder, vector, builder.load(element))

    return SimdVector(array.dtype)(array, types.intp), emit


@intrinsic
def popcount(_: Any, value: Any) -> Any:
    """The number of ones in a uint64, or in each lane of a vector of them."""
    name = "llvm.ctpop.v8i64" if isinstance(value, SimdVector) else "llvm.ctpop.i64"
    return value(value), lambda _, builder, __, arguments: _call(builder, name, arguments[0].type, *arguments)


@intrinsic
def where(_: Any, mask: Any, if_set: Any, if_clear: Any) -> Any:
    """Choose lane i by bit i of an integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(if_set.lanes))
        flags = builder.bitcast(bits, ir.VectorType(cgutils.bool_t, if_set.lanes))
        return builder.select(flags, *arguments[1:])

    return if_set(types.uint64, if_set, if_set), emit


def _compare(builder: Any, vector: SimdVector, relation: str, left: Any, right: Any) -> Any:
    if vector.is_float:
        return builder.fcmp_ordered(relation, left, right)
    return (builder.icmp_signed if vector.element.signed else builder.icmp_unsigned)(relation, left, right)


@intrinsic
def at_least(_: Any, left: Any, right: Any) -> Any:
    """A uint64 whose bit i says whether ``left >= right`` in lane i."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.bitcast(_compare(builder, left, ">=", *arguments), ir.IntType(left.lanes))
        return builder.zext(flags, ir.IntType(64))

    return types.uint64(left, left), emit


def _chooser(relation: str) -> Any:
    @intrinsic
    def choose(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.select(_compare(builder, left, relation, *arguments), *arguments)

        return left(left, left), emit

    return choose


minimum, maximum = _chooser("<"), _chooser(">")


@intrinsic
def to_float(_: Any, vector: Any) -> Any:
    """int32 lanes as float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(signature.return_type))

    return SimdVector(types.float32)(SimdVector(types.int32)), emit


@intrinsic
def reinterpret(_: Any, value: Any, kind: Any) -> Any:
    """The same bits as another scalar type, such as ``reinterpret(x, np.uint32)``; lane by lane for a vector."""
    result = SimdVector(kind.instance_type) if isinstance(value, SimdVector) else kind.instance_type

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(value, kind), emit


@intrinsic
def dot4(_: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each int32 lane the dot product of its four unsigned and four signed bytes. See `HAS_DOT4`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.x86.avx512.vpdpbusd.512", arguments[0].type, *arguments)

    return total(total, total, total), emit


def _by_halves(builder: Any, name: str, given: int, made: int, *vectors: Any) -> Any:
    """An AVX2 instruction on each half of some vectors. It takes lanes of ``given`` bits, and gives ``made``."""

    def lanes(vector: Any, other: Any, first: int, count: int) -> Any:
        chosen = ir.VectorType(cgutils.int32_t, count)(list(range(first, first + count)))
        return builder.shuffle_vector(vector, other, chosen)

    count, result = 256 // given, ir.VectorType(ir.IntType(made), 256 // made)
    wholes = [builder.bitcast(vector, ir.VectorType(ir.IntType(given), 2 * count)) for vector in vectors]
    low, high = (_call(builder, name, result, *(lanes(v, v, first, count) for v in wholes)) for first in (0, count))
    return lanes(low, high, 0, BITS // made)


@intrinsic
def dot2(_: Any, unsigned: Any, signed: Any) -> Any:
    """In each int16 lane, the dot product of its two unsigned and two signed bytes, saturated. See `HAS_AVX2`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _by_halves(builder, "llvm.x86.avx2.pmadd.ub.sw", 8, 16, *arguments)

    return SimdVector(types.int16)(unsigned, signed), emit


@intrinsic
def pair_sums(_: Any, shorts: Any) -> Any:
    """In each int32 lane, the sum of its two int16. See `HAS_AVX2`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _by_halves(builder, "llvm.x86.avx2.pmadd.wd", 16, 32, arguments[0], arguments[0].type([1] * 32))

    return SimdVector(types.int32)(SimdVector(types.int16)), emit


@intrinsic
def look_up(_: Any, array: Any, offset: Any, places: Any) -> Any:
    """In each byte lane, ``array[offset + place]`` for a place below 16, and 0 for one from 128. See `HAS_AVX2`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments[:2])
        table = builder.load(builder.bitcast(address, ir.VectorType(cgutils.int8_t, 16).as_pointer()), align=1)
        tables = builder.shuffle_vector(table, table, ir.VectorType(cgutils.int32_t, 64)([*range(16)] * 4))
        return _by_halves(builder, "llvm.x86.avx2.pshuf.b", 8, 8, tables, arguments[2])

    return places(array, types.intp, places), emit


def _define(function: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            if left.is_float:
                return getattr(builder, f"f{instruction}")(*arguments, flags=("contract",))
            return getattr(builder, instruction)(*arguments)

        return left(left, left), emit

    @overload(function, strict=False)
    def _(left: Any, right: Any) -> Any:
        if isinstance(left, SimdVector) and left == right:
            return lambda left, right: apply(left, right)
        return None


for _function, _instruction in [
    (operator.add, "add"),
    (operator.sub, "sub"),
    (operator.mul, "mul"),
    (operator.xor, "xor"),
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.lshift, "shl"),
    (operator.rshift, "lshr"),
]:
    _define(_function, _instruction)
