"""Does away with a filtered list that only one loop goes through, which may well stop early."""

from collections import Counter
from typing import NamedTuple

from schedproof.kernel.ir import (
    Atom,
    Block,
    If,
    Jump,
    Label,
    Let,
    Loop,
    Op,
    Program,
    Sort,
    Statement,
    nested,
    walk,
)
from schedproof.kernel.ir.cone_of_influence import EFFECTS


class _Filter(NamedTuple):
    """In each lap of `loop`, after `tests`, `item` is kept if the condition holds."""

    loop: Loop
    tests: list[Statement]
    condition: Atom
    item: Atom


def uses_of(program: Program) -> Counter[Atom]:
    uses: Counter[Atom] = Counter()
    for each in walk([program.body]):
        if isinstance(each, Let | Jump):
            uses.update(each.args)
        elif isinstance(each, Loop):
            uses.update([*each.initial, *([each.count] if each.count else [])])
        elif isinstance(each, If):
            uses[each.condition] += 1
        elif isinstance(each, Sort):
            uses[each.source] += 1
    return uses


def fuse(program: Program) -> None:
    """Changes the program."""
    uses = uses_of(program)

    def visit(statements: list[Statement]) -> None:
        for at in reversed(range(len(statements))):
            each = statements[at]
            for inner in nested(each):
                visit(inner)
            if not isinstance(each, Block) or (found := _filter(each)) is None:
                continue
            if _fused(found, each.label.params[0], statements[at + 1 :], uses):
                statements[at : at + 1] = each.body[:-1]

    visit([program.body])


def _filter(block: Block) -> _Filter | None:
    match block.body:
        case [Let(op=Op.LEN), Let(op=Op.EMPTY) as empty, Loop(done=[Jump() as end]) as loop] if (
            loop.initial == (empty.target,)
            and (end.label, end.args) == (block.label, loop.label.params)
        ):
            pass
        case _:
            return None
    match loop.body:
        case [
            *tests,
            Block(
                label,
                [If(condition, [Let(op=Op.APPEND) as append, Jump() as kept], [Jump() as skipped])],
            ),
            Jump() as lap,
        ] if (
            (kept.label, kept.args) == (label, (append.target,))
            and (skipped.label, skipped.args) == (label, append.args[:1])
            and skipped.args == loop.label.params
            and (lap.label, lap.args) == (loop.label, label.params)
            and _is_self_contained(tests, loop.label.params[0])
        ):
            return _Filter(loop, tests, condition, append.args[1])
    return None


def _is_self_contained(statements: list[Statement], growing: Atom) -> bool:
    """They end by running off their end, and do not look at the list that is being made."""
    inner = list(walk(statements))
    labels = {each.label for each in inner if isinstance(each, Block)}
    return not any(
        not isinstance(each, Let | If | Block | Jump)
        or (isinstance(each, Jump) and each.label not in labels)
        or (isinstance(each, Let) and each.op in (*EFFECTS, Op.APPEND))
        or (isinstance(each, Let | Jump) and growing in each.args)
        for each in inner
    )


def _fused(source: _Filter, made: Atom, later: list[Statement], uses: Counter[Atom]) -> bool:
    """The loop must come in no other loop, and before anything is overwritten."""
    holders = [each for each in walk(later) if isinstance(each, Loop | Sort)]
    length = None
    for each in walk(later):
        if isinstance(each, Let) and each.op in EFFECTS:
            return False
        if isinstance(each, Let) and each.op is Op.LEN and each.args == (made,):
            length = each.target
        if not isinstance(each, Loop) or length is None or each.count is not length:
            continue
        first = each.body[0]
        if (
            any(each in walk(inner) for holder in holders for inner in nested(holder))
            or not (isinstance(first, Let) and first.op is Op.ITEM)
            or first.args != (made, each.index)
            or (uses[made], uses[length], uses[each.index]) != (2, 1, 1)
            or any(isinstance(let, Let) and let.op in EFFECTS for let in walk(each.body))
        ):
            return False
        label = Label((first.target,))
        take = [Block(label, [Jump(label, (source.item,))]), *each.body[1:]]
        each.body = [
            *source.tests,
            If(source.condition, take, [Jump(each.label, each.label.params)]),
        ]
        each.index, each.count, each.over = source.loop.index, source.loop.count, source.loop.over
        return True
    return False
