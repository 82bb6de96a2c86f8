"""Writing one LLVM function as text, which is far quicker than llvmlite's object model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum

from schedproof.kernel.ir import Location


class Stop(Enum):
    RAISED = "raised"
    GAVE_UP = "gave up"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Site:
    """A place where a program can end without a result."""

    stop: Stop
    where: Location | None
    error: type[BaseException] | None = None
    cause: str = ""


@dataclass
class Junction:
    """A basic block that takes words from each block that jumps to it."""

    name: str
    words: list[str]
    incoming: list[tuple[str, list[str]]] = field(default_factory=list)


def symbol_of(routine: Callable[..., int]) -> str:
    return f"@{routine.__module__.rpartition('.')[2]}.{routine.__name__}"


class Assembly:
    def __init__(self) -> None:
        self._lines: list[str | Junction] = []
        self._count = 0
        self._bits: dict[str | int, str] = {}
        """For each word that was widened from a bit, that bit."""
        self._block = "entry"
        self.is_open = True
        self.limit = "%limit"
        """Where the memory that is being handed out ends."""
        self.sites: list[Site] = []
        self.declarations: set[str] = set()
        self.routines: dict[Callable[..., int], None] = {}
        """The trusted functions that it calls."""
        self.stop = self.junction(2)
        """Takes the number of the site, from 1, and a value."""

    def _name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def value(self, instruction: str) -> str:
        name = self._name("%v")
        self._lines.append(f"{name} = {instruction}")
        return name

    def binary(self, operation: str, left: str | int, right: str | int) -> str:
        return self.value(f"{operation} i64 {left}, {right}")

    def call(self, routine: Callable[..., int], *words: str | int) -> str:
        self.routines[routine] = None
        arguments = ", ".join(f"i64 {word}" for word in words)
        return self.value(f"call i64 {symbol_of(routine)}({arguments})")

    def test(self, predicate: str, left: str | int, right: str | int) -> str:
        if (predicate, right) == ("ne", 0) and left in self._bits:
            return self._bits[left]
        return self.value(f"icmp {predicate} i64 {left}, {right}")

    def widen(self, bit: str) -> str:
        word = self.value(f"zext i1 {bit} to i64")
        self._bits[word] = bit
        return word

    def choose(self, bit: str, then: str | int, otherwise: str | int) -> str:
        return self.value(f"select i1 {bit}, i64 {then}, i64 {otherwise}")

    def address(self, base: str, index: str | int, bits: int = 64) -> str:
        pointer = self.value(f"inttoptr i64 {base} to ptr")
        return self.value(f"getelementptr i{bits}, ptr {pointer}, i64 {index}")

    def load(self, pointer: str) -> str:
        return self.value(f"load i64, ptr {pointer}")

    def store(self, word: str | int, pointer: str) -> None:
        self.do(f"store i64 {word}, ptr {pointer}")

    def junction(self, words: int = 0) -> Junction:
        return Junction(self._name("b"), [self._name("%v") for _ in range(words)])

    def enter(self, junction: Junction) -> list[str]:
        self._lines.append(junction)
        self._block, self.is_open = junction.name, True
        return junction.words

    def end(self, terminator: str) -> None:
        self.do(terminator)
        self.is_open = False

    def jump(self, junction: Junction, words: list[str] | None = None) -> None:
        if self.is_open:
            junction.incoming.append((self._block, words or []))
            self.end(f"br label %{junction.name}")

    def fork(self, bit: str) -> tuple[Junction, Junction]:
        then, otherwise = self.junction(), self.junction()
        self.end(f"br i1 {bit}, label %{then.name}, label %{otherwise.name}")
        return then, otherwise

    def leave_if(
        self, bit: str, junction: Junction, words: list[str], *, rare: bool = False
    ) -> None:
        junction.incoming.append((self._block, words))
        rest = self.junction()
        weights = ", !prof !0" if rare else ""
        self.end(f"br i1 {bit}, label %{junction.name}, label %{rest.name}{weights}")
        self.enter(rest)

    @contextmanager
    def laps(self, count: str) -> Iterator[str]:
        """What is written within runs once for each index below `count`."""
        head, done = self.junction(1), self.junction()
        self.jump(head, ["0"])
        (index,) = self.enter(head)
        self.leave_if(self.test("sge", index, count), done, [])
        yield index
        self.jump(head, [self.binary("add nsw", index, 1)])
        self.enter(done)

    def stop_at(self, site: Site, value: str = "0", *, only_if: str | None = None) -> None:
        self.sites.append(site)
        words = [str(len(self.sites)), value]
        if only_if is None:
            self.jump(self.stop, words)
        else:
            self.leave_if(only_if, self.stop, words, rare=True)

    def text(self) -> str:
        lines = []
        for line in self._lines:
            if isinstance(line, str):
                lines.append(line)
                continue
            lines.append(f"{line.name}:")
            for index, word in enumerate(line.words):
                sources = ", ".join(f"[{words[index]}, %{block}]" for block, words in line.incoming)
                lines.append(f"{word} = phi i64 {sources}" if sources else f"{word} = add i64 0, 0")
        return "\n".join(lines)
