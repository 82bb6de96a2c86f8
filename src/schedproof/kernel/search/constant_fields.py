"""Fields that have one value in every state that can be reached: constant propagation.

Assumes: states come only from the initial state and the machine's events, by its step.

Sound because: each leaf is given every value that can be copied into it, from the initial state,
from an event or from a constant of the program, and anything that is computed counts as any value.
A leaf with one such value need not be stored, since it can be put back when the state is read.

Example: `reference` reads a job's priority, but in a scope with one priority that is always 0.
"""

from collections.abc import Iterable, Iterator

from schedproof.kernel.any_machine import Event, State
from schedproof.kernel.ir import Const, Loop, Program, walk
from schedproof.kernel.ir.interpreter import Plain, to_plain
from schedproof.kernel.ir.leaves import Leaf, offset, width
from schedproof.kernel.ir.taint import Taint
from schedproof.kernel.ir.types import BOOL, INT, Seq, Struct, Type, Union

_ANY_VALUE = 1


def constant_leaves(
    program: Program, leaves: list[Leaf], initial: State, events: Iterable[Event]
) -> dict[int, int]:
    """With their values. `program` takes a state, an event and a bool, and gives a state first."""
    tag_of: dict[int, int] = {}

    def tag(value: int) -> int:
        return tag_of.setdefault(int(value), 2 << len(tag_of))

    def of_constant(constant: Const) -> int:
        return tag(constant.value) if constant.type in (INT, BOOL) else 0

    def tags(type_: Type, examples: Iterable[object]) -> list[int]:
        seen: list[set[int]] = [set() for _ in range(width(type_))]
        for example in examples:
            for leaf, value in _numbers_in(type_, to_plain(type_, example), 0):
                seen[leaf].add(value)
        return [_ANY_VALUE if len(values) > 1 else sum(map(tag, values)) for values in seen]

    before, event, is_tick = program.params
    inputs = {before: tags(before.type, [initial]), event: tags(event.type, events)}
    laps = (each.index for each in walk([program.body]) if isinstance(each, Loop))
    inputs |= {variable: [_ANY_VALUE] for variable in (is_tick, *laps)}
    reached = Taint(program, inputs, lambda *_: _ANY_VALUE, of_constant, repeats=True).of(before)
    value_of = {tag: value for value, tag in tag_of.items()}
    return {
        index: value_of[reached[index]]
        for index, leaf in enumerate(leaves)
        if leaf.type in (INT, BOOL) and reached[index] in value_of
    }


def _numbers_in(type_: Type, value: Plain, leaf: int) -> Iterator[tuple[int, int]]:
    if type_ is INT or type_ is BOOL:
        yield leaf, value
    elif isinstance(type_, Struct):
        for index, field in enumerate(type_.fields):
            yield from _numbers_in(field, value[index], leaf + offset(type_, index))
    elif isinstance(type_, Seq):
        for item in value:
            yield from _numbers_in(type_.item, item, leaf + 1)
    elif isinstance(type_, Union):
        yield from _numbers_in(type_.members[value[0]], value[1], leaf + offset(type_, value[0]))
