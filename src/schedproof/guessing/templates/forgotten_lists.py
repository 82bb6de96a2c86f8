"""Guesses which lists a proof does better without."""

from schedproof.kernel.ir import Let, Op, Program, walk
from schedproof.kernel.ir.joins import within
from schedproof.kernel.ir.types import INT, Seq, Type


def hard_lists(step: Program) -> frozenset[Type]:
    """Dicts, lists of lists, and lists whose records are overwritten, as in a heap or an arena."""
    lets = [each for each in walk([step.body]) if isinstance(each, Let)]
    overwritten = {let.target.type for let in lets if let.op is Op.STORE}
    types = {part for type_ in {let.target.type for let in lets} for part in within(type_)}
    return frozenset(
        each
        for each in types
        if isinstance(each, Seq)
        and each.item is not INT
        and (each.cls is dict or each in overwritten or Seq in map(type, within(each.item)))
    )


def has_unknowns(step: Program) -> bool:
    """Whether it computes what no proof can follow."""
    return any(getattr(each, "op", None) in (Op.FLOAT, Op.FOREIGN) for each in walk([step.body]))
