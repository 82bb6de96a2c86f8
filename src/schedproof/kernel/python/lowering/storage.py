"""Turning meanings into IR values, and the cells that stand for lists, dicts and sets."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable

from schedproof.kernel.ir import Atom, Block, Const, If, Jump, Label, Loop, Op, Unsupported, Var
from schedproof.kernel.ir.joins import has_mutable, item_type, join, same_family
from schedproof.kernel.ir.records import items_of
from schedproof.kernel.ir.types import INT, NEVER, Seq, Struct, Type, Union, Unit
from schedproof.kernel.python.lowering import heap
from schedproof.kernel.python.lowering.builder import Builder, Code, class_of_seq, item_type_of
from schedproof.kernel.python.lowering.lessons import Aliased
from schedproof.kernel.python.lowering.static_values import (
    Access,
    Cell,
    Contents,
    Environment,
    Instance,
    Literal,
    Opaque,
    Pack,
    Poison,
    Value,
    integer,
    lift,
    reachable,
    reference_class,
)
from schedproof.kernel.python.value_types import type_of_value


def type_of(environment: Environment, value: Value) -> Type:
    match value:
        case Var() | Const():
            return value.type
        case Pack():
            return Struct(value.cls, tuple(type_of(environment, item) for item in value.items))
        case Literal():
            return type_of_value(value.value)
        case Cell() if isinstance(contents := environment.get(value), Contents):
            return contents.items.type
        case Instance():
            raise Aliased(f"a {value.cls.__name__} cannot be stored here", None, "", value.site)
        case Cell() if isinstance(poison := environment.get(value), Poison) and poison.is_aliased:
            raise Aliased(f"this value {poison.cause}", None, "", None)
        case Opaque():
            raise Unsupported("a computed string can only be a message")
    raise Unsupported("a local function, a range or an iterator cannot be stored")


def atom(b: Builder, value: Value) -> Atom:
    """The IR value. A list that is stored like this has aliases out of sight, so it freezes."""
    if isinstance(value, Var | Const):
        return value
    return coerce(b, value, checked_type(b, value))


def known(variable: Var) -> Atom:
    """A variable that can have only one value is that value."""
    type_ = variable.type
    return Const(type_.value, type_) if isinstance(type_, Unit) else variable


def checked_type(b: Builder, value: Value) -> Type:
    try:
        return type_of(b.environment, value)
    except Unsupported as error:
        error.where = b.where
        raise


def coerce(b: Builder, value: Value, wanted: Type) -> Atom:
    """The same Python value, in a type that also holds others."""
    if isinstance(value, Cell):
        items = peek(b, value)
        b.environment[value], b.stored[value] = Contents(items, Access.FROZEN), None
        value = items
    own = checked_type(b, value)
    if isinstance(value, Var | Const) and own == wanted:
        return value
    if isinstance(value, Var) and isinstance(own, Union):
        return _coerce_union(b, value, own, wanted)
    if isinstance(wanted, Union):
        for index, member in enumerate(wanted.members):
            if same_family(member, own):
                return b.emit(Op.WRAP, wanted, coerce(b, value, member), index=index)
    elif isinstance(wanted, Struct | Seq) and same_family(own, wanted):
        if isinstance(value, Literal) or (
            isinstance(value, Pack)
            and isinstance(wanted, Seq)
            and all(isinstance(each, Const | Pack) for each in reachable(value))
        ):
            return _constant(b, value, wanted)
        if isinstance(own, Struct) and isinstance(wanted, Seq):
            return _sequence(b, fields(b, value), wanted)
        if isinstance(own, Struct) and isinstance(wanted, Struct):
            if len(own.fields) == len(wanted.fields):
                pairs = zip(fields(b, value), wanted.fields, strict=True)
                return b.emit(Op.MAKE, wanted, *[coerce(b, item, to) for item, to in pairs])
        elif isinstance(value, Var) and isinstance(wanted, Seq):
            return _coerce_items(b, value, wanted)
    b.refuse(f"a value of type {describe(own)} stands where {describe(wanted)} is declared")


def describe(type_: Type) -> str:
    match type_:
        case Struct() | Seq():
            return type_.cls.__name__
        case Union():
            return " | ".join(map(describe, type_.members))
        case Unit():
            return "None" if type_.value is None else type(type_.value).__name__
    return str(getattr(type_, "value", "memory"))


def fields(b: Builder, value: Value) -> tuple[Value, ...]:
    if isinstance(value, Pack):
        return value.items
    assert isinstance(value, Var) and isinstance(value.type, Struct)
    return tuple(field(b, value, index) for index in range(len(value.type.fields)))


def field(b: Builder, value: Value, index: int) -> Value:
    if isinstance(value, Pack):
        return value.items[index]
    assert isinstance(value, Var) and isinstance(value.type, Struct)
    return b.extract(Op.FIELD, value.type.fields[index], value, index=index)


def _sequence(b: Builder, items: Iterable[Value], type_: Seq) -> Var:
    result = b.emit(Op.EMPTY, type_)
    for item in items:
        result = b.emit(Op.APPEND, type_, result, coerce(b, item, type_.item))
    return result


def _constant(b: Builder, value: Literal | Pack, wanted: Struct | Seq) -> Atom:
    assert isinstance(wanted, Seq)
    source = value.value if isinstance(value, Literal) else value
    table = b.constants.get(id(source))
    if table is None or table[1].type != wanted:
        items = value.items if isinstance(value, Pack) else map(lift, items_of(source))
        with b.writing(b.preamble, {}):
            table = b.constants[id(source)] = (source, _sequence(b, items, wanted))
    assert table is not None
    return table[1]


def _coerce_union(b: Builder, value: Var, own: Union, wanted: Type) -> Atom:
    label = Label((b.variable(wanted),))
    body: Code = []
    tag = b.emit(Op.TAG, INT, value)
    for index, member in enumerate(own.members):
        case: Code = []
        with b.writing(case, b.environment):
            if join(wanted, member) != wanted:
                b.give_up(f"a {describe(member)} stands where {describe(wanted)} is declared")
            held = b.extract(Op.UNWRAP, member, value, index=index)
            case.append(Jump(label, (coerce(b, held, wanted),)))
        with b.writing(body, b.environment):
            last = index == len(own.members) - 1
            body.append(case if last else If(b.compute(Op.EQ, tag, integer(index)), case, []))
    b.code.append(Block(label, body))
    return label.params[0]


def _coerce_items(b: Builder, items: Var, wanted: Seq) -> Atom:
    empty = b.emit(Op.EMPTY, wanted)
    if item_type_of(items) is NEVER:
        return empty
    done, again = Label((b.variable(wanted),)), Label((b.variable(wanted),))
    index = b.variable(INT)
    body: Code = []
    with b.writing(body, b.environment):
        item = coerce(b, b.extract(Op.ITEM, item_type_of(items), items, index), wanted.item)
        body.append(Jump(again, (b.emit(Op.APPEND, wanted, *again.params, item),)))
    count = b.length(items)
    loop = Loop(again, (empty,), index, count, body, [Jump(done, again.params)], b.where, items)
    b.code.append(Block(done, [loop]))
    return done.params[0]


def widened(b: Builder, items: Atom, item: Type) -> Atom:
    """`items`, in a type that also has room for `item`."""
    return coerce(b, items, Seq(class_of_seq(items), join(item_type_of(items), item)))


def new_collection(b: Builder, items: Var, access: Access = Access.DEEP) -> Value:
    """A new Python object with these items. Nothing else may append to `items`."""
    if class_of_seq(items) in (tuple, frozenset):
        return items
    cell = Cell((b.calls, b.where, class_of_seq(items)))
    shared = has_mutable(item_type_of(items))
    b.environment[cell] = Contents(items, min(access, Access.SHALLOW) if shared else access)
    return cell


def empty(b: Builder, cls: type, origin: Hashable = None) -> Cell:
    cell = Cell(origin or (b.calls, b.where, cls))
    b.environment[cell] = Contents(b.emit(Op.EMPTY, Seq(cls, NEVER)), Access.DEEP)
    return cell


def peek(b: Builder, value: Value) -> Var:
    """The items of a collection or tuple, for a use that lets no item out."""
    if isinstance(value, Cell):
        return b.contents(value).items
    if reference_class(value):
        value = heap.load(b, value)
    own = checked_type(b, value)
    if isinstance(own, Struct):
        plain = value if own.cls is tuple else Pack(tuple, fields(b, value))
        value = coerce(b, plain, Seq(tuple, item_type(own)))
    items = atom(b, value)
    assert isinstance(items, Var)
    return items


def read(b: Builder, value: Value) -> Var:
    """The items of a collection or tuple. Lists among them may get aliases."""
    items = peek(b, value)
    if isinstance(value, Cell) and has_mutable(item_type_of(items)):
        b.environment[value] = Contents(items, min(b.contents(value).access, Access.SHALLOW))
    return items


def change(
    b: Builder, value: Value, update: Callable[[Var], Var], *, keeps_keys: bool = False
) -> None:
    items = writable(b, value)
    cell = value if isinstance(value, Cell) else heap.arena_of(b, value)
    if cell in b.pinned and not keeps_keys:
        b.give_up("a loop adds to or takes from the dict that it goes through")
    b.changes += 1
    if cell is value:
        b.environment[cell] = Contents(update(items), b.contents(cell).access)
    else:
        heap.change(b, value, update)


def writable(b: Builder, value: Value) -> Var:
    is_own = isinstance(value, Cell) and b.contents(value).access is not Access.FROZEN
    if not (is_own or reference_class(value)):
        cause = "this changes a list, dict or set that is shared with other data"
        rewrite = "change a copy, made with list(...), dict(...) or set(...)"
        if isinstance(value, Literal):
            b.refuse(cause, rewrite)
        raise Aliased(cause, b.where, rewrite, None)
    return peek(b, value)
