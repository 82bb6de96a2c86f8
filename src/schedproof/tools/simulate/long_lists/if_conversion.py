"""Finds the branches that cost less to run both ways than to guess wrong."""

from collections.abc import Collection
from typing import NamedTuple

from schedproof.kernel.ir import Atom, Block, If, Jump, Let, Op

_MOST_OPERATIONS = 4
# An overflow on the side that is not taken only sends the run to CPython.
_HARMLESS = (Op.FIELD, Op.ADD, Op.SUB)


class Select(NamedTuple):
    """After `lets`, a block gives `then` if the condition holds, and `otherwise` if not."""

    condition: Atom
    lets: list[Let]
    then: tuple[Atom, ...]
    otherwise: tuple[Atom, ...]


def choice_of(block: Block, sure: Collection[Let], safe: Collection[Atom]) -> Select | None:
    """`sure` are appends with room. `safe` are records that exist whichever way it goes."""
    branch = block.body[0]
    if len(block.body) != 1 or not isinstance(branch, If):
        return None
    if not (branch.then and branch.otherwise) or min(map(len, (branch.then, branch.otherwise))) > 1:
        return None
    then, otherwise = branch.then[-1], branch.otherwise[-1]
    if not (isinstance(then, Jump) and isinstance(otherwise, Jump)):
        return None
    before = [*branch.then[:-1], *branch.otherwise[:-1]]
    lets = [
        each
        for each in before
        if isinstance(each, Let) and (each.op in _HARMLESS or each in sure)
        if each.op is not Op.FIELD or each.args[0] in safe
    ]
    is_small = len(lets) == len(before) <= _MOST_OPERATIONS
    if is_small and then.label is otherwise.label is block.label:
        return Select(branch.condition, lets, then.args, otherwise.args)
    return None
