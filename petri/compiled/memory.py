"""Block operations on contiguous arrays and records, for compiled code.

Numba's slice assignment works element by element and may allocate, and its record assignment
takes minutes to compile for a large record. These are single calls of memset and memcpy.
"""

import itertools
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from petri.compiled.jit import inline
from petri.compiled.record import Array

_LINE = 64
"""Bytes in a cache line."""


def _block(context: Any, builder: Any, given: Any, value: Any) -> tuple[Any, Any]:
    """The address and the size in bytes of a record or a contiguous array."""
    if isinstance(given, types.Record):
        return builder.bitcast(value, cgutils.voidptr_t), cgutils.intp_t(given.size)
    if given.layout != "C":
        raise TypeError(f"{given} is not contiguous")
    array = context.make_array(given)(context, builder, value)
    itemsize = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(given.dtype)))
    return builder.bitcast(array.data, cgutils.voidptr_t), builder.mul(array.nitems, itemsize)


@intrinsic
def _clear(typing: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> None:
        cgutils.memset(builder, *_block(context, builder, target, args[0]), 0)

    return types.void(target), emit


@intrinsic
def _overwrite(typing: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> None:
        destination, _ = _block(context, builder, target, args[0])
        cgutils.raw_memcpy(builder, destination, *_block(context, builder, source, args[1]), 1)

    return types.void(target, source), emit


@intrinsic
def _prefetch(typing: Any, record: Any, limit: Any) -> Any:
    if not isinstance(limit, types.IntegerLiteral):
        return None
    starts = sorted(record.offset(name) for name in record.fields)
    offsets = [0]
    for start, end in itertools.pairwise([*starts, record.size]):
        while start < limit.literal_value and offsets[-1] < min(end, start + _LINE) - 1:
            offsets.append(max(start, offsets[-1] + _LINE))

    def emit(context: Any, builder: Any, typed: Any, args: Any) -> None:
        base, int32 = _block(context, builder, record, args[0])[0], cgutils.int32_t
        hint = ir.FunctionType(ir.VoidType(), [base.type, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        for offset in offsets:
            builder.call(function, [builder.gep(base, [cgutils.intp_t(offset)]), int32(0), int32(3), int32(1)])

    return types.void(record, limit), emit


@intrinsic
def _as_table(typing: Any, planes: Any) -> Any:
    table_type = types.Array(planes.dtype, 2, "C")

    def emit(context: Any, builder: Any, typed: Any, args: Any) -> Any:
        _block(context, builder, planes, args[0])
        source, table = (
            context.make_array(planes)(context, builder, args[0]),
            context.make_array(table_type)(context, builder),
        )
        rows, cols, channels = cgutils.unpack_tuple(builder, source.shape)
        strides = cgutils.unpack_tuple(builder, source.strides)[1:]
        populate_array(table, source.data, [builder.mul(rows, cols), channels], strides, source.itemsize, meminfo=None)
        return table._getvalue()

    return table_type(planes), emit


@intrinsic
def _peek(typing: Any, counts: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> Any:
        start = context.make_array(counts)(context, builder, args[0]).data
        return builder.load_atomic(builder.gep(start, [args[1]]), "acquire", 8)

    return types.int64(counts, types.intp), emit


@intrinsic
def _fetch_add(typing: Any, counts: Any, index: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> Any:
        start = context.make_array(counts)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(start, [args[1]]), args[2], "acq_rel")

    return types.int64(counts, types.intp, types.int64), emit


fetch_add = cast(Callable[[Array, int, int], int], _fetch_add)
"""Add to an int64 that other threads add to as well, and return what it was."""
peek = cast(Callable[[Array, int], int], _peek)
"""Read an int64 that another thread may be writing."""
as_table = cast(Callable[[Array], Array], _as_table)
"""See planes of (rows, cols, channels) as (cells, channels). Unlike `reshape`, this costs nothing."""
clear = cast(Callable[[Any], None], _clear)
"""Zero a record or an array."""
overwrite = cast(Callable[[Any, Any], None], _overwrite)
"""Copy the whole second argument to the start of the first. They must not overlap."""
prefetch = cast(Callable[[Any, int], None], _prefetch)
"""Ask the processor for the start of each field that begins within so many bytes of a record, a constant."""


@intrinsic
def _copy_bytes(typing: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    """Copy a constant number of bytes between offsets of two arrays, through registers."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, typed: Any, args: Any) -> None:
        vector = ir.VectorType(ir.IntType(8), size.literal_value).as_pointer()
        there, here = (
            builder.bitcast(builder.gep(_block(context, builder, given, array)[0], [offset]), vector)
            for given, array, offset in ((target, *args[:2]), (source, *args[2:4]))
        )
        builder.store(builder.load(here, align=1), there, align=1)

    return types.void(target, types.intp, source, types.intp, size), emit


def stack_array(dtype: Any, length: int) -> Callable[[], Array]:
    """Return a function that gives compiled code an uninitialised array, which lasts until its caller returns."""
    element = np.dtype(dtype)
    array_type = types.Array(from_dtype(element), 1, "C")

    def allocate(typing: Any) -> Any:
        def emit(context: Any, builder: Any, typed: Any, args: Any) -> Any:
            array = context.make_array(array_type)(context, builder)
            with builder.goto_entry_block():
                memory = builder.alloca(ir.IntType(8), size=length * element.itemsize)
                memory.align = 32
            size = cgutils.intp_t(element.itemsize)
            data = builder.bitcast(memory, array.data.type)
            populate_array(array, data, [cgutils.intp_t(length)], [size], size, meminfo=None)
            return array._getvalue()

        return array_type(), emit

    return cast(Callable[[], Array], intrinsic(allocate))


_pattern = stack_array(np.int8, 256)


@inline
def repeat_first(table: Array) -> None:
    """Copy the first row of an int8 table to every other row.

    A store that straddles two cache lines costs double, and rows lie anywhere. So rows of the usual size are cut,
    two aligned lines at a time, from a short run of copies.
    """
    width, size = table.shape[1], table.size
    if not 32 <= width <= 64 or size < 192:
        for row in range(1, len(table)):
            overwrite(table[row], table[0])
        return
    pattern = _pattern()
    for start in range(0, width + 128, width):
        _copy_bytes(pattern, start, table, 0, 64)
    first = -np.int64(table.ctypes.data) & 31
    phase, advance = first, 128 % width
    for start in range(first, size - 127, 128):
        _copy_bytes(table, start, pattern, phase, 128)
        phase += advance - width * (phase + advance >= width)
    _copy_bytes(table, size - 128, pattern, width - advance, 128)
