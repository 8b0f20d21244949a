"""Sets of small integers for compiled code, held in vector registers.

A record field marked `Bits` reads like a frozenset: `a & b`, `a | b`, `a - b`, `len(a)`, `x in a`,
`if a:` and `for x in a:` (ascending, over a snapshot). Results are values, so they can be kept and
returned. `add`, `discard` and `assign` change a field. Nothing here runs outside compiled code, and
nothing checks that a member is within the capacity.
"""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, Protocol, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AbstractTemplate, infer, infer_global, signature
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from petri.compiled.record import Array


class Bitset(Protocol):
    def __and__(self, other: "Bitset") -> "Bitset": ...
    def __or__(self, other: "Bitset") -> "Bitset": ...
    def __sub__(self, other: "Bitset") -> "Bitset": ...
    def __contains__(self, member: int) -> bool: ...
    def __iter__(self) -> Iterator[int]: ...
    def __len__(self) -> int: ...


_WORD = ir.IntType(64)
_SLOTS = ir.LiteralStructType([_WORD.as_pointer()] * 3)


class _Value(types.Type):
    def __init__(self, words: int) -> None:
        self.words = words
        super().__init__(f"Bitset({64 * words})")


class _Iterator(types.SimpleIteratorType):
    def __init__(self, words: int) -> None:
        self.words = words
        super().__init__(f"BitsetIterator({64 * words})", types.int64)


@register_model(_Value)
class _ValueModel(models.PrimitiveModel):
    def __init__(self, manager: Any, value: _Value) -> None:
        super().__init__(manager, value, ir.VectorType(_WORD, value.words))


@register_model(_Iterator)
class _IteratorModel(models.PrimitiveModel):
    """Three stack slots: the snapshot, the index of its current word, and what is left of that word."""

    def __init__(self, manager: Any, iterator: _Iterator) -> None:
        super().__init__(manager, iterator, _SLOTS)


def _value_type(given: Any) -> _Value | None:
    """The type of `given` as a value, if it is a bitset or a field that stores one."""
    if isinstance(given, types.Record) and list(given.fields) == ["words"]:
        return _Value(given.size // 8)
    return given if isinstance(given, _Value) else None


@lower_cast(types.Record, _Value)
def _load(context: Any, builder: Any, field: Any, value: _Value, pointer: Any) -> Any:
    return builder.load(builder.bitcast(pointer, context.get_value_type(value).as_pointer()), align=8)


def _word_of(builder: Any, pointer: Any, member: Any) -> tuple[Any, Any]:
    """The address of the word that holds a member, and its bit there."""
    word = builder.gep(builder.bitcast(pointer, _WORD.as_pointer()), [builder.lshr(member, _WORD(6))])
    return word, builder.shl(_WORD(1), builder.and_(member, _WORD(63)))


def _words(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, _WORD(index)) for index in range(vector.type.count)]


def _only(builder: Any, like: Any, member: Any) -> Any:
    """A vector with one member, built without a trip through memory."""

    def splat(word: Any) -> Any:
        first = builder.insert_element(like(None), word, _WORD(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), like.count)(None))

    if like.count == 1:
        return builder.bitcast(builder.shl(_WORD(1), member), like)
    lanes = like([_WORD(index) for index in range(like.count)])
    chosen = builder.icmp_signed("==", splat(builder.lshr(member, _WORD(6))), lanes)
    return builder.select(chosen, splat(builder.shl(_WORD(1), builder.and_(member, _WORD(63)))), like(None))


def _teach(operation: Any, typed: Callable[..., Any], *lowered: Any) -> Callable[[Any], None]:
    """Teach Numba an operator. `typed` gets the first operand's value type and the other operands' types."""

    class Template(AbstractTemplate):
        key = operation

        def generic(self, args: Any, keywords: Any) -> Any:
            value = _value_type(args[0]) if len(args) == len(lowered) else None
            return None if value is None else typed(value, *args[1:])

    if isinstance(operation, str):
        infer(Template)
    else:
        infer_global(operation)(Template)

    def register(emit: Any) -> None:
        lower_builtin(operation, *lowered)(lambda context, builder, _, args: emit(builder, *args))

    return register


def _pair(value: _Value, other: Any) -> Any:
    return signature(value, value, value) if _value_type(other) == value else None


for _operation in (operator.and_, operator.iand):
    _teach(_operation, _pair, _Value, _Value)(lambda builder, a, b: builder.and_(a, b))
for _operation in (operator.or_, operator.ior):
    _teach(_operation, _pair, _Value, _Value)(lambda builder, a, b: builder.or_(a, b))
for _operation in (operator.sub, operator.isub):
    _teach(_operation, _pair, _Value, _Value)(lambda builder, a, b: builder.xor(a, builder.and_(a, b)))


@_teach(len, lambda value: signature(types.int64, value), _Value)
def _count(builder: Any, vector: Any) -> Any:
    return functools.reduce(builder.add, [builder.ctpop(word) for word in _words(builder, vector)])


@_teach(bool, lambda value: signature(types.boolean, value), _Value)
def _any(builder: Any, vector: Any) -> Any:
    return builder.icmp_unsigned("!=", functools.reduce(builder.or_, _words(builder, vector)), _WORD(0))


@_teach(operator.not_, lambda value: signature(types.boolean, value), _Value)
def _none(builder: Any, vector: Any) -> Any:
    return builder.icmp_unsigned("==", functools.reduce(builder.or_, _words(builder, vector)), _WORD(0))


@_teach(operator.contains, lambda value, _: signature(types.boolean, value, types.int64), _Value, types.int64)
def _contains(builder: Any, vector: Any, member: Any) -> Any:
    word = builder.extract_element(vector, builder.lshr(member, _WORD(6)) if vector.type.count > 1 else _WORD(0))
    return builder.trunc(builder.lshr(word, builder.and_(member, _WORD(63))), ir.IntType(1))


@_teach("getiter", lambda value: signature(_Iterator(value.words), value), _Value)
def _iterate(builder: Any, vector: Any) -> Any:
    snapshot = builder.bitcast(cgutils.alloca_once_value(builder, vector), _WORD.as_pointer())
    index = cgutils.alloca_once_value(builder, _WORD(0))
    rest = cgutils.alloca_once_value(builder, builder.extract_element(vector, _WORD(0)))
    return cgutils.pack_struct(builder, [snapshot, index, rest])


@lower_builtin("iternext", _Iterator)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, typed: Any, args: Any, result: Any) -> None:
    snapshot, index, rest = cgutils.unpack_tuple(builder, args[0], 3)
    check, advance, fetch, found, done = (builder.append_basic_block() for _ in range(5))
    result.set_valid(False)
    builder.branch(check)
    with builder.goto_block(check):
        word = builder.load(rest)
        builder.cbranch(builder.icmp_unsigned("!=", word, _WORD(0)), found, advance)
    with builder.goto_block(advance):
        following = builder.add(builder.load(index), _WORD(1))
        builder.cbranch(builder.icmp_unsigned("<", following, _WORD(typed.args[0].words)), fetch, done)
    with builder.goto_block(fetch):
        builder.store(following, index)
        builder.store(builder.load(builder.gep(snapshot, [following])), rest)
        builder.branch(check)
    with builder.goto_block(found):
        builder.store(builder.and_(word, builder.sub(word, _WORD(1))), rest)
        member = builder.or_(builder.shl(builder.load(index), _WORD(6)), builder.cttz(word, cgutils.true_bit))
        # The mask proves the member positive, which spares every lookup its check for a negative index.
        result.yield_(builder.and_(member, _WORD(0xFFFF)))
        result.set_valid(True)
        builder.branch(done)
    builder.position_at_end(done)


@intrinsic
def _add(typing: Any, field: Any, member: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> None:
        word, bit = _word_of(builder, *args)
        builder.store(builder.or_(builder.load(word), bit), word)

    return types.void(field, types.int64), emit


@intrinsic
def _discard(typing: Any, field: Any, member: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> None:
        word, bit = _word_of(builder, *args)
        builder.store(builder.and_(builder.load(word), builder.not_(bit)), word)

    return types.void(field, types.int64), emit


@intrinsic
def _assign(typing: Any, field: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> None:
        builder.store(args[1], builder.bitcast(args[0], args[1].type.as_pointer()), align=8)

    return types.void(field, _value_type(field)), emit


@intrinsic
def _empty(typing: Any, like: Any) -> Any:
    value = _value_type(like)
    return signature(value, like), lambda context, builder, typed, args: context.get_value_type(value)(None)


@intrinsic
def _copy(typing: Any, field: Any) -> Any:
    return signature(_value_type(field), _value_type(field)), lambda context, builder, typed, args: args[0]


@intrinsic
def _single(typing: Any, like: Any, member: Any) -> Any:
    value = _value_type(like)

    def emit(context: Any, builder: Any, typed: Any, args: Any) -> Any:
        return _only(builder, context.get_value_type(value), args[1])

    return signature(value, like, types.int64), emit


@intrinsic
def _nth(typing: Any, members: Any, rank: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> Any:
        """Find the word, then halve it six times. Nothing branches, since the rank is mostly random."""
        first, *others = _words(builder, args[0])
        word, rank, member, before = first, args[1], _WORD(0), builder.ctpop(first)
        for index, later in enumerate(others, 1):
            reached = builder.icmp_signed(">=", args[1], before)
            word = builder.select(reached, later, word)
            rank = builder.select(reached, builder.sub(args[1], before), rank)
            member = builder.select(reached, _WORD(64 * index), member)
            before = builder.add(before, builder.ctpop(later))
        for width in (32, 16, 8, 4, 2, 1):
            low = builder.ctpop(builder.and_(word, _WORD(2**width - 1)))
            above = builder.sext(builder.icmp_signed(">=", rank, low), _WORD)
            rank = builder.sub(rank, builder.and_(above, low))
            word = builder.lshr(word, builder.and_(above, _WORD(width)))
            member = builder.add(member, builder.and_(above, _WORD(width)))
        return builder.and_(member, _WORD(0xFFFF))

    return signature(types.int64, _value_type(members), types.int64), emit


@intrinsic
def _rotated(typing: Any, members: Any, steps: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> Any:
        whole = ir.IntType(64 * args[0].type.count)
        bits = builder.bitcast(args[0], whole)
        count = args[1] if whole == _WORD else builder.sext(args[1], whole)
        rotate = builder.module.declare_intrinsic("llvm.fshl", [whole], ir.FunctionType(whole, [whole] * 3))
        return builder.bitcast(builder.call(rotate, [bits, bits, count]), args[0].type)

    return signature(_value_type(members), _value_type(members), types.int64), emit


@intrinsic
def _unpack(typing: Any, field: Any, flags: Any, words: Any) -> Any:
    def emit(context: Any, builder: Any, typed: Any, args: Any) -> None:
        source, bytes_of_word = builder.bitcast(args[0], _WORD.as_pointer()), ir.VectorType(ir.IntType(8), 64)
        target = builder.bitcast(context.make_array(flags)(context, builder, args[1]).data, bytes_of_word.as_pointer())
        with cgutils.for_range(builder, args[2]) as loop:
            bits = builder.bitcast(builder.load(builder.gep(source, [loop.index])), ir.VectorType(ir.IntType(1), 64))
            builder.store(builder.zext(bits, bytes_of_word), builder.gep(target, [loop.index]), align=1)

    return types.void(field, flags, types.int64), emit


unpack = cast(Callable[[Bitset, Array, int], None], _unpack)
"""Write a byte, 1 or 0, for each of the possible members in the first `words` words of a field."""
rotated = cast(Callable[[Bitset, int], Bitset], _rotated)
"""Add a number, of either sign, to every member, modulo the capacity, which must be a power of two."""
nth = cast(Callable[[Bitset, int], int], _nth)
"""The member with this many smaller ones. There must be one."""
add = cast(Callable[[Bitset, int], None], _add)
"""Put a member into a field."""
discard = cast(Callable[[Bitset, int], None], _discard)
"""Take a member out of a field, if it is there."""
assign = cast(Callable[[Bitset, Bitset], None], _assign)
"""Overwrite a field."""
empty = cast(Callable[[Bitset], Bitset], _empty)
"""The empty set with the capacity of the argument."""
copy = cast(Callable[[Bitset], Bitset], _copy)
"""The present value of a field, for a variable that changes later."""
single = cast(Callable[[Bitset, int], Bitset], _single)
"""The set of one member, with the capacity of the first argument."""
