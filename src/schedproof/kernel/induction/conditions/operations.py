"""What each operation of the IR means as a term."""

import operator
from collections.abc import Sequence

from schedproof.kernel.ir import Let, Op, Unsupported
from schedproof.kernel.ir.types import Seq, Struct, Union
from schedproof.kernel.logic.unbounded import lists, values
from schedproof.kernel.logic.unbounded import terms as t
from schedproof.kernel.logic.unbounded.terms import Sort, Symbol, Term

_BITWISE = {Op.BITAND: operator.and_, Op.BITOR: operator.or_, Op.BITXOR: operator.xor}
_MAX_SHIFT = 256


def result_of(let: Let, args: Sequence[Term]) -> Term:
    """A record that no run reads stays void for as long as it can, and so has no shape."""
    type_ = let.target.type
    if let.op in (Op.APPEND, Op.STORE) and isinstance(type_, Seq):
        args = [*args[:-1], values.filled(type_.item, args[-1])]
    is_void = let.op in (Op.FIELD, Op.TAG, Op.UNWRAP) and args[0] == lists.VOID
    value = lists.VOID if is_void else _apply(let, args)
    return value if isinstance(type_, Struct | Union) else values.filled(type_, value)


def _apply(let: Let, args: Sequence[Term]) -> Term:
    match let.op:
        case Op.ADD:
            return args[0] + args[1]
        case Op.SUB:
            return args[0] - args[1]
        case Op.MUL:
            return args[0] * args[1]
        case Op.FLOORDIV:
            return t.quotient(*args)
        case Op.MOD:
            return args[0] - args[1] * t.quotient(*args)
        case Op.BITAND | Op.BITOR | Op.BITXOR | Op.SHL | Op.SHR:
            return _bits(let.op, *args)
        case Op.LT:
            return t.lt(*args)
        case Op.LE if args[0] == t.ZERO:
            return _is_natural(args[1])
        case Op.LE:
            return t.le(*args)
        case Op.EQ:
            return t.eq(*args)
        case Op.NOT:
            return t.not_(*args)
        case Op.AND:
            return t.and_(*args)
        case Op.OR:
            return t.or_(*args)
        case Op.SELECT:
            return lists.choose(*args)
        case Op.MAKE:
            return lists.record(*args)
        case Op.FIELD:
            return args[0].args[let.index]
        case Op.WRAP:
            assert isinstance(let.target.type, Union)
            return values.wrap(let.target.type, let.index, args[0] if args else lists.record())
        case Op.TAG:
            return args[0].args[0]
        case Op.UNWRAP:
            return args[0].args[1 + let.index]
        case Op.EMPTY:
            return lists.EMPTY
        case Op.LEN:
            return lists.length(*args)
        case Op.ITEM:
            return lists.item(*args)
        case Op.APPEND:
            return lists.append(args[0], t.TRUE, args[1])
        case Op.STORE:
            return lists.stored(*args)
        case Op.SLICE:
            return lists.sliced(*args)
        case Op.CONCAT:
            return lists.extended(*args)
        case Op.COPY:
            return args[0]
    raise Unsupported(f"{let.op.name.lower()} has no meaning in a proof", let.where)


def _is_natural(number: Term) -> Term:
    """A search gives the position that it found or else -1. Testing for that is just `in`."""
    if number.op == "ite" and any(side.op == "first" for side in number.args[1:]):
        return t.ite(number.args[0], *map(_is_natural, number.args[1:]))
    return t.TRUE if number.op == "first" else t.le(t.ZERO, number)


def _bits(op: Op, left: Term, right: Term) -> Term:
    """Exact for constants and constant shifts. Otherwise some function of the two numbers."""
    if op in _BITWISE:
        if left.op == right.op == "int":
            return t.number(_BITWISE[op](left.data, right.data))
    elif right.op == "int" and 0 <= right.data <= _MAX_SHIFT:
        power = t.number(1 << right.data)
        return left * power if op is Op.SHL else t.quotient(left, power)
    return Term("symbol", Sort.INT, (left, right), Symbol(f"bits_{op.name.lower()}"))
