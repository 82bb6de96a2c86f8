"""Writes the two functions that go through the kept leaves of a state, in the subset.

`write(state, ...)` hands each leaf to a function, and `read(...)` builds a state from functions
that supply them. `packing` provides those functions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.leaves import everything, offset
from schedproof.kernel.ir.records import NUMBERS, build, field_names, is_record
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Struct, Type, Union, Unit
from schedproof.kernel.python.intrinsics import collect, stored_items
from schedproof.kernel.python.source import define
from schedproof.kernel.python.value_types import IsMember
from schedproof.kernel.search.observations import exact
from schedproof.kernel.search.reductions import ReductionPlan

_KINDS = "plain, serial, counter, deferred, next_item"


class Codec:
    def __init__(self, plan: ReductionPlan) -> None:
        self._plan = plan
        self._names: dict[str, Any] = {
            "build": build,
            "collect": collect,
            "stored_items": stored_items,
            "exact": exact,
        }
        self._count = 0
        lines = [
            f"def write(state, {_KINDS}):",
            *_indented(self._write("state", plan.state, 0)),
            f"def read({_KINDS}):",
            *_indented(self._read("state", plan.state, 0)),
            "    return state",
        ]
        namespace = define("\n".join(lines) + "\n", "state codec", self._names)
        self.write: Callable[..., None] = namespace["write"]
        self.read: Callable[..., Any] = namespace["read"]

    def _fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def _constant(self, value: object) -> str:
        self._names[name := self._fresh()] = value
        return name

    def _has(self, mask: int, type_: Type, leaf: int) -> bool:
        return bool(mask >> leaf & everything(type_))

    def _kind(self, leaf: int) -> str:
        plan = self._plan
        masks = {"serial": plan.serials, "counter": plan.counters, "deferred": plan.deferrable}
        return next((kind for kind, mask in masks.items() if mask >> leaf & 1), "plain")

    def _write(self, value: str, type_: Type, leaf: int, reasons: str = "0") -> Iterator[str]:
        """`reasons` gives a bit for each of the plan's oblivions that applies to the value."""
        plan = self._plan
        if not self._has(plan.kept, type_, leaf):
            return
        if isinstance(type_, Struct):
            value = f"stored_items({value})" if type_.cls in NUMBERS else value
            names = field_names(type_.cls) if is_record(type_.cls) else ()
            fields = [
                (value + (f".{names[n]}" if names else f"[{n}]"), part, leaf + offset(type_, n))
                for n, part in enumerate(type_.fields)
            ]
            flags = {at: field for field, part, at in fields if part is BOOL}
            for field, part, at in fields:
                bits = [
                    f"({flags[each.flag]} << {number})"
                    for number, each in enumerate(plan.oblivions)
                    if each.field == at and part is INT
                ]
                yield from self._write(field, part, at, " | ".join(bits) or "0")
        elif isinstance(type_, Seq):
            item = self._fresh()
            yield f"plain({leaf}, len({value}))"
            # Sorting makes equal sets one state, whatever order they were filled in.
            is_set = type_.cls in (set, frozenset) and type_.item is INT
            yield f"for {item} in {'sorted' if is_set else 'stored_items'}({value}):"
            starts = ["next_item()"] if self._has(plan.deferrable, type_, leaf) else []
            yield from _indented([*starts, *self._write(item, type_.item, leaf + 1)])
        elif isinstance(type_, Union):
            yield f"{(held := self._fresh())} = {value}"
            for index, member in enumerate(type_.members):
                yield f"{'elif' if index else 'if'} {self._constant(IsMember(member))}({held}):"
                inner = self._write(held, member, leaf + offset(type_, index))
                yield from _indented([f"plain({leaf}, {index})", *inner])
        else:
            kind = self._kind(leaf)
            if kind in ("counter", "deferred"):
                yield f"{kind}({leaf}, {value}, {reasons})"
            else:
                yield f"{kind}({leaf}, {f'exact({value})' if type_ is INT else value})"

    def _read(self, target: str, type_: Type, leaf: int) -> Iterator[str]:
        """A leaf that is not kept is a constant, or else reads as a zero that nothing looks at."""
        is_kept = self._has(self._plan.kept, type_, leaf)
        if isinstance(type_, Unit):
            yield f"{target} = {self._constant(type_.value)}"
        elif isinstance(type_, Struct):
            fields = [self._fresh() for _ in type_.fields]
            for index, part in enumerate(type_.fields):
                yield from self._read(fields[index], part, leaf + offset(type_, index))
            row = "".join(f"{field}, " for field in fields)
            yield f"{target} = build({self._constant(type_.cls)}, ({row}))"
        elif isinstance(type_, Seq):
            items, item = self._fresh(), self._fresh()
            yield f"{items} = []"
            if is_kept and type_.item is not NEVER:
                yield f"for _ in range(plain({leaf})):"
                starts = ["next_item()"] if self._has(self._plan.deferrable, type_, leaf) else []
                inner = self._read(item, type_.item, leaf + 1)
                yield from _indented([*starts, *inner, f"{items}.append({item})"])
            elif is_kept:
                yield f"plain({leaf})"
            yield f"{target} = collect({self._constant(type_.cls)}, {items})"
        elif isinstance(type_, Union):
            yield f"{(tag := self._fresh())} = {f'plain({leaf})' if is_kept else 0}"
            for index, member in enumerate(parts(type_)):
                is_last = index == len(type_.members) - 1
                yield "else:" if is_last else f"{'elif' if index else 'if'} {tag} == {index}:"
                yield from _indented(self._read(target, member, leaf + offset(type_, index)))
        else:
            constant = self._plan.constants.get(leaf, 0)
            number = f"{self._kind(leaf)}({leaf})" if is_kept else constant
            yield f"{target} = {number}{' != 0' if type_ is BOOL else ''}"


def _indented(lines: Iterator[str] | list[str]) -> list[str]:
    return [f"    {line}" for line in lines] or ["    pass"]
