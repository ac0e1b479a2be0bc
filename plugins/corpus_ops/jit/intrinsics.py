"""Machine operations that Numba lacks, in portable LLVM. Only kernels and helpers can call them.

Arrays are contiguous. `at` counts elements of the array and is never negative. Where Numba's bounds checks
are on, every access here is checked over its whole width. Byte order is little-endian.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, size: Any = None) -> Any:
    """A pointer to element `at`. With `size`, that many bytes from there on are bounds-checked."""
    fields = context.make_array(array_type)(context, builder, array)
    if size is not None and context.enable_boundscheck:
        end = builder.add(builder.mul(at, fields.itemsize), size)
        past = builder.icmp_unsigned(">", end, builder.mul(fields.nitems, fields.itemsize))
        with cgutils.if_unlikely(builder, builder.or_(past, builder.icmp_signed("<", at, _INT64(0)))):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return builder.gep(fields.data, [at])


def pointer_to(context: Any, builder: Any, array_type: Any, array: Any, at: Any, kind: Any, size: int) -> Any:
    return builder.bitcast(_address(context, builder, array_type, array, at, _INT64(size)), kind.as_pointer())


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """`array[at]` without the test for a negative index. The array counts as flat."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], _INT64(1)))

    return array.dtype(array, types.int64), build


@intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    """`array[at] = value` without the test for a negative index. The array counts as flat."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], _INT64(1)))

    return types.void(array, types.int64, array.dtype), build


@intrinsic
def load64(typing: Any, array: Any, at: Any) -> Any:
    """The eight bytes from element `at` on, as uint64, however they are aligned."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer_to(context, builder, array, args[0], args[1], _INT64, 8), align=1)

    return types.uint64(array, types.int64), build


@intrinsic
def store64(typing: Any, array: Any, at: Any, value: Any) -> Any:
    """Write eight bytes from element `at` on, however they are aligned."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer_to(context, builder, array, args[0], args[1], _INT64, 8), align=1)

    return types.void(array, types.int64, types.uint64), build


@intrinsic
def memcpy(typing: Any, target: Any, target_at: Any, source: Any, source_at: Any, size: Any) -> Any:
    """Copy `size` bytes between ranges that do not overlap. A constant size becomes a few moves."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        to = _address(context, builder, target, args[0], args[1], args[4])
        origin = _address(context, builder, source, args[2], args[3], args[4])
        cgutils.raw_memcpy(builder, to, origin, args[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), build


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start fetching element `at` into the cache. It may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, args[0], args[1]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        for_reading, all_levels, as_data = _INT32(0), _INT32(3), _INT32(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, all_levels, as_data])

    return types.void(array, types.int64), build


def _on_bits(operation: Callable[[Any, Any], Any], result: Any = types.int64) -> Any:
    return result(types.uint64), lambda context, builder, signature, args: operation(builder, args[0])


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit, as int64; 64 for zero."""
    return _on_bits(lambda builder, value: builder.cttz(value, cgutils.false_bit))


@intrinsic
def leading_zeros(typing: Any, bits: Any) -> Any:
    """63 less the position of the highest set bit, as int64; 64 for zero."""
    return _on_bits(lambda builder, value: builder.ctlz(value, cgutils.false_bit))


@intrinsic
def count_ones(typing: Any, bits: Any) -> Any:
    return _on_bits(lambda builder, value: builder.ctpop(value))


def _byte_mask(array: Any, width: Any, bounds: int, test: Callable[..., Any]) -> Any:
    """Bit i of the uint64 result is `test` of byte `at + i`. LLVM picks the machine's vector instructions."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    vector = ir.VectorType(_BYTE, width.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def spread(byte: Any) -> Any:
            first = builder.insert_element(vector(None), byte, _INT32(0))
            return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))

        block = builder.load(pointer_to(context, builder, array, args[0], args[1], vector, vector.count), align=1)
        passed = test(builder, block, *map(spread, args[3:]))
        return builder.zext(builder.bitcast(passed, ir.IntType(vector.count)), _INT64)

    return types.uint64(array, types.int64, width, *[types.uint8] * bounds), build


@intrinsic(prefer_literal=True)
def bytes_equal(typing: Any, array: Any, at: Any, width: Any, byte: Any) -> Any:
    """A bit for each of `width` bytes (a constant: 16, 32 or 64) from `at` on, set where it equals `byte`."""
    return _byte_mask(array, width, 1, lambda builder, block, byte: builder.icmp_unsigned("==", block, byte))


@intrinsic(prefer_literal=True)
def bytes_between(typing: Any, array: Any, at: Any, width: Any, low: Any, high: Any) -> Any:
    """Like `bytes_equal`, set where `low <= byte <= high`."""

    def test(builder: Any, block: Any, low: Any, high: Any) -> Any:
        return builder.icmp_unsigned("<=", builder.sub(block, low), builder.sub(high, low))

    return _byte_mask(array, width, 2, test)


@intrinsic(prefer_literal=True)
def least(typing: Any, array: Any, at: Any, width: Any) -> Any:
    """The least of `width` (a constant) int32 from element `at` on."""
    if not isinstance(width, types.IntegerLiteral) or array.dtype != types.int32:
        return None
    vector = ir.VectorType(_INT32, width.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = builder.load(pointer_to(context, builder, array, args[0], args[1], vector, 4 * vector.count), align=4)
        name = f"llvm.vector.reduce.smin.v{vector.count}i32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(_INT32, [vector]), name), [block]
        )

    return types.int32(array, types.int64, width), build


@intrinsic(prefer_literal=True)
def having_bits(typing: Any, array: Any, at: Any, width: Any, bits: Any) -> Any:
    """A bit for each of `width` (a constant up to 64) uint16 from element `at` on, set where it has any of `bits`."""
    if not all(isinstance(constant, types.IntegerLiteral) for constant in (width, bits)) or array.dtype != types.uint16:
        return None
    vector = ir.VectorType(ir.IntType(16), width.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = builder.load(pointer_to(context, builder, array, args[0], args[1], vector, 2 * vector.count), align=2)
        common = builder.and_(block, vector([bits.literal_value] * vector.count))
        passed = builder.icmp_unsigned("!=", common, vector(None))
        return builder.zext(builder.bitcast(passed, ir.IntType(vector.count)), _INT64)

    return types.int64(array, types.int64, width, bits), build


@intrinsic
def folded_product(typing: Any, one: Any, other: Any) -> Any:
    """The upper half of the 128-bit product of two uint64, xor its lower half."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _INT64)

    return types.uint64(types.uint64, types.uint64), build


@intrinsic
def low_bits(typing: Any, count: Any) -> Any:
    """An int64 whose lowest `count` bits are set: none for 0 or less, and all from 64 on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = builder.select(builder.icmp_signed("<", args[0], _INT64(0)), _INT64(0), args[0])
        some = builder.not_(builder.shl(_INT64(-1), count))
        return builder.select(builder.icmp_signed("<", count, _INT64(64)), some, _INT64(-1))

    return types.int64(types.int64), build


def _load_padded(context: Any, builder: Any, array_type: Any, array: Any, at: Any, kind: Any, size: int) -> Any:
    """`size` bytes from byte `at` on, as `kind`. Near the end of the array they come from a copy that zeros fill up."""
    fields = context.make_array(array_type)(context, builder, array)
    source, left = builder.gep(fields.data, [at]), builder.sub(fields.nitems, at)
    copy = cgutils.alloca_once(builder, kind)
    near_end = builder.icmp_signed("<", left, _INT64(size))
    with cgutils.if_unlikely(builder, near_end):
        builder.store(kind(None), copy)
        with builder.if_then(builder.icmp_signed(">", left, _INT64(0))):
            cgutils.raw_memcpy(builder, builder.bitcast(copy, source.type), source, left, 1)
    return builder.load(builder.select(near_end, copy, builder.bitcast(source, copy.type)), align=1)


@intrinsic
def load64_padded(typing: Any, array: Any, at: Any) -> Any:
    """The eight bytes from byte `at` on, as int64. Those past the end of the array read as zeros."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _load_padded(context, builder, array, args[0], args[1], _INT64, 8)

    return types.int64(array, types.int64), build


@intrinsic
def bytes_between_padded(typing: Any, array: Any, at: Any, low: Any, high: Any) -> Any:
    """Like `bytes_between` for 64 bytes, as int64. Those past the end of the array read as zeros."""
    vector = ir.VectorType(_BYTE, 64)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = _load_padded(context, builder, array, args[0], args[1], vector, vector.count)
        firsts = (builder.insert_element(vector(None), byte, _INT32(0)) for byte in args[2:])
        low, high = (builder.shuffle_vector(first, first, ir.VectorType(_INT32, 64)(None)) for first in firsts)
        return builder.bitcast(builder.icmp_unsigned("<=", builder.sub(block, low), builder.sub(high, low)), _INT64)

    return types.int64(array, types.int64, types.uint8, types.uint8), build
