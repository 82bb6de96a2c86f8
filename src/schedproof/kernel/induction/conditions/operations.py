"""What each operation of the IR means as a term."""

import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from schedproof.kernel.ir import Let, Op, Unsupported, floats
from schedproof.kernel.ir.types import INT, Seq, Struct, Union
from schedproof.kernel.logic import lists, values
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Sort, Symbol, Term

Operations: TypeAlias = Mapping[Op, Callable[..., Term]]
_BITWISE = {Op.BITAND: operator.and_, Op.BITOR: operator.or_, Op.BITXOR: operator.xor}
_MAX_SHIFT = 256


def result_of(let: Let, args: Sequence[Term], operations: Operations) -> Term:
    """A record that no run reads stays void for as long as it can, and so has no shape."""
    type_, op = let.target.type, let.op
    if op in (Op.APPEND, Op.STORE) and isinstance(type_, Seq):
        args = [*args[:-1], values.filled(type_.item, args[-1])]
    if op in (Op.FIELD, Op.TAG, Op.UNWRAP):
        place = 0 if op is Op.TAG else let.index + (op is Op.UNWRAP)
        value = t.VOID if args[0] is t.VOID else args[0].args[place]
    elif op is Op.WRAP:
        assert isinstance(type_, Union)
        value = values.wrap(type_, let.index, args[0] if args else t.record())
    elif op is Op.FLOAT and operations is ANY_LENGTH:
        value = _of_floats(let.index, args)
    elif (operation := operations.get(op)) is not None:
        value = operation(*args)
    else:
        raise Unsupported(f"{op.name.lower()} has no meaning in a proof", let.where)
    return (
        values.arbitrary(type_)
        if value is t.VOID and not isinstance(type_, Struct | Union)
        else value
    )


def _is_natural(number: Term) -> Term:
    """A search gives the position that it found or else -1. Testing for that is just `in`."""
    if number.op == "ite" and any(side.op == "first" for side in number.args[1:]):
        return t.ite(number.args[0], *map(_is_natural, number.args[1:]))
    return t.TRUE if number.op == "first" else t.le(t.ZERO, number)


def _of_floats(index: int, args: Sequence[Term]) -> Term:
    """Exact for constants. Otherwise some function of the arguments, as IEEE's is one."""
    function = floats.FUNCTIONS[index]
    if all(arg.op == "int" for arg in args):
        with suppress(ArithmeticError, ValueError):
            exact = floats.apply(index, *(arg.data for arg in args))
            return t.number(exact) if isinstance(exact, int) else t.record(*map(t.number, exact))
    high, low = (
        Term("symbol", Sort.INT, tuple(args), Symbol(f"float_{function.name}_{half}"))
        for half in ("high", "low")
    )
    return high if function.result is INT else t.record(high, low)


def _bits(op: Op, left: Term, right: Term) -> Term:
    """Exact for constants and constant shifts. Otherwise some function of the two numbers."""
    if op in _BITWISE:
        if left.op == right.op == "int":
            return t.number(_BITWISE[op](left.data, right.data))
    elif right.op == "int" and 0 <= right.data <= _MAX_SHIFT:
        power = t.number(1 << right.data)
        return left * power if op is Op.SHL else t.quotient(left, power)
    return Term("symbol", Sort.INT, (left, right), Symbol(f"bits_{op.name.lower()}"))


ANY_LENGTH: Operations = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.FLOORDIV: t.quotient,
    Op.MOD: lambda a, b: a - b * t.quotient(a, b),
    **{op: partial(_bits, op) for op in (*_BITWISE, Op.SHL, Op.SHR)},
    Op.LT: t.lt,
    Op.LE: lambda a, b: _is_natural(b) if a is t.ZERO else t.le(a, b),
    Op.EQ: t.eq,
    Op.NOT: t.not_,
    Op.AND: t.and_,
    Op.OR: t.or_,
    Op.SELECT: lists.choose,
    Op.MAKE: t.record,
    Op.EMPTY: lambda: lists.EMPTY,
    Op.LEN: lists.length,
    Op.ITEM: lists.item,
    Op.APPEND: lambda items, value: lists.append(items, t.TRUE, value),
    Op.STORE: lists.stored,
    Op.SLICE: lists.sliced,
    Op.CONCAT: lists.extended,
    Op.COPY: lambda items: items,
}
