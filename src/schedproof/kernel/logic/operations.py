"""What each operation of the IR does to symbolic values."""

from collections.abc import Callable, Mapping, Sequence

from schedproof.kernel.ir import Let, Op, Unsupported
from schedproof.kernel.ir.types import Union
from schedproof.kernel.logic import bits, sequences
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import EMPTY, Choice, Value, blank, merge

_PLAIN: Mapping[Op, Callable[..., Value]] = {
    Op.ADD: t.add,
    Op.SUB: t.sub,
    Op.MUL: t.mul,
    Op.FLOORDIV: t.floordiv,
    Op.MOD: t.mod,
    Op.LT: t.lt,
    Op.LE: t.le,
    Op.EQ: t.eq,
    Op.NOT: t.not_,
    Op.AND: t.and_,
    Op.OR: t.or_,
    Op.SELECT: merge,
    Op.MAKE: lambda *fields: fields,
    Op.TAG: lambda choice: choice.tag,
    Op.EMPTY: lambda: EMPTY,
    Op.LEN: lambda items: items.length,
    Op.ITEM: sequences.item,
    Op.APPEND: sequences.append,
    Op.STORE: sequences.store,
    Op.SLICE: sequences.slice_,
    Op.CONCAT: sequences.concat,
    Op.COPY: lambda items: items,
}
BITWISE: Mapping[Op, Callable[[Expr, Expr], tuple[Expr, Expr]]] = {
    Op.BITAND: bits.bit_and,
    Op.BITOR: bits.bit_or,
    Op.BITXOR: bits.bit_xor,
    Op.SHL: bits.shift_left,
    Op.SHR: bits.shift_right,
}


def apply(let: Let, args: Sequence[Value]) -> Value:
    """Any operation but the `BITWISE` ones."""
    type_ = let.target.type
    if let.op is Op.FIELD:
        result = args[0][let.index]
    elif let.op is Op.UNWRAP:
        result = args[0].members[let.index]
    elif let.op is Op.WRAP:
        assert isinstance(type_, Union)
        members = (args[0] if i == let.index else None for i in range(len(type_.members)))
        result = Choice(let.index, tuple(members))
    elif let.op in _PLAIN:
        result = _PLAIN[let.op](*args)
    else:
        raise Unsupported(f"{let.op.name} exists only in native code", let.where)
    return blank(type_) if result is None else result
