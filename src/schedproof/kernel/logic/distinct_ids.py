"""Lists in which no two items have the same key: a first field `id: Serial`.

Keys that differ inside a list may as well differ at all indexes, since no run reads outside it.
Comparing two keys is then comparing two indexes, and "some item has this job's id" needs no
quantifier. Whoever marks a list must show `differ` of every value that the list stands for.
"""

from schedproof.kernel.ir.records import field_names, is_record, role_of
from schedproof.kernel.ir.types import INT, Seq, Struct, Type
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import ZERO, Term
from schedproof.kernel.logic.values import Place, places


def lists_in(type_: Type) -> list[Place]:
    return [p for p in places(type_) if isinstance(p.type, Seq) and _has_key(p.type.item)]


def _has_key(item: Type) -> bool:
    if not isinstance(item, Struct) or not is_record(item.cls) or item.fields[:1] != (INT,):
        return False
    return field_names(item.cls)[0] == "id" and role_of(item.cls, "id") == "serial"


def marked(unknown: Term) -> Term:
    """For a list of which nothing is known."""

    def item_at(position: Term) -> Term:
        key, *rest = lists.item(unknown, position).args
        return t.record(Term(key.op, key.sort, key.args, key.data._replace(is_key=True)), *rest)

    return lists.table(lists.length(unknown), item_at)


def is_marked(items: Term) -> bool:
    """Whether it is the very list that `marked` gave."""
    if items == t.VOID or not lists.pieces(items):
        return False
    key = lists.item(items, ZERO).args[0]
    return key.op == "symbol" and key.data.is_key and key.args == (ZERO,)


def differ(items: Term) -> Term:
    return lists.distinct(items, lambda item: item.args[0])
