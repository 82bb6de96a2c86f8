"""A machine's step in native code, one at a time, on states that are rows of words."""

from collections.abc import Callable
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.liveness_marks import without_ticks
from schedproof.kernel.ir.types import INT, NEVER, Buffer
from schedproof.kernel.native.assembly import Site
from schedproof.kernel.native.function import NativeFunction, emitted
from schedproof.kernel.native.marshal import to_words
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.python import lower
from schedproof.kernel.python.intrinsics import Conform
from schedproof.kernel.search.codec import Codec
from schedproof.kernel.search.observations import LoweredStep, lowered_step
from schedproof.kernel.search.reductions import plan_to_keep_all

_ROOM = 1 << 20
_TICK = -1
_DISABLED, _BROKEN = 0, -1


class Row(bytes):
    """A state that breaks no invariant: how many jobs are live, their ids, and then its leaves."""

    @property
    def words(self) -> memoryview:
        return memoryview(self).cast("q")


def _skip() -> None:
    pass


def _writer(machine: AnyMachine, codec: Codec) -> Callable[[Any, Any], int]:
    live, identity, write = machine.live, machine.identity, codec.write

    def write_row(state: State, out: Any) -> int:
        size = 0

        def put(leaf: int, value: int) -> None:
            nonlocal size
            if size == _ROOM:
                raise OverflowError
            out[size] = value + 0
            size += 1

        put(0, len(live(state)))
        for job in live(state):
            put(0, identity(job))
        write(state, put, put, put, put, _skip)
        return size

    return write_row


def _reader(step: LoweredStep, codec: Codec) -> Callable[[Any], Any]:
    read, conform = codec.read, Conform(step.state)

    def read_row(words: Any) -> Any:
        at = words[0]

        def take(leaf: int) -> Any:
            nonlocal at
            at += 1
            return words[at]

        return conform(read(take, take, take, take, _skip))

    return read_row


class CompiledSteps:
    """Raises `Unsupported` if the machine is outside the subset."""

    def __init__(self, machine: AnyMachine, *, cache: bool) -> None:
        step = lowered_step(machine)
        codec = Codec(plan_to_keep_all(step))
        write_row = self._write = _writer(machine, codec)
        read_row = self._read = _reader(step, codec)
        tick, enabled, other, first_broken = step.tick, step.enabled, step.other, step.first_broken
        has_tick, has_others = machine.tick is not None, step.event is not NEVER

        def advance(row: Any, number: int, events: Any) -> int:
            state = read_row(row)
            if has_tick and number == _TICK:
                after = tick(state)
            elif has_others and enabled(state, events[number]):
                after = other(state, events[number])
            else:
                return _DISABLED
            return _BROKEN if first_broken(after) >= 0 else write_row(after, row)

        events = tuple(without_ticks(machine, machine.events))
        self._numbers = {id(event): number for number, event in enumerate(events)}
        self._numbers[id(machine.tick)] = _TICK
        self._memory: list[Cells] = []
        self._events = to_words(events, step.events, self._memory)
        program = lower(advance, [Buffer(64), INT, step.events])
        self._function = NativeFunction(emitted(program), cache=cache)
        self._frame, self._row = self._function.new_frame(), Cells(_ROOM)
        self._bytes = self._row.view.cast("B")

    def row_of(self, state: State) -> Row:
        return Row(self._bytes[: 8 * self._write(state, self._row.view)])

    def state_of(self, row: Row) -> State:
        return State(self._read(row.words))

    def after(self, row: Row, event: Event) -> Row | bool:
        """False if the event is disabled, and True if CPython must take the step."""
        if (number := self._numbers.get(id(event))) is None:
            return True
        self._bytes[: len(row)] = row
        result = self._function.run(self._frame, self._row.address, number, *self._events)
        if isinstance(result, Site) or result[0] == _BROKEN:
            return True
        return result[0] != _DISABLED and Row(self._bytes[: 8 * result[0]])
