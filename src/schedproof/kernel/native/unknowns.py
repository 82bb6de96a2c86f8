"""Ints that stay unknown for a whole search. Native code only passes their names around.

Each operation that an unknown can reach is a *question* to Python, which keeps the terms that the
names stand for (see `search.unknowns`). The answers are cached, so nearly every question costs one
lookup. A comparison that the ranges do not decide is a *test*. A step takes each test as one choice
of values would, its *witness*. The values that would have had the same outcomes are its *region*.

Sound because: the emitter refuses a program in which an unknown can reach any other operation, a
stored state included. And no number is taken for a name, as names have the bits of NaNs.
"""

from collections.abc import Collection, Iterable
from enum import IntEnum
from typing import Any

from schedproof.kernel.ir import Let, Loop, Op, Program, Unsupported, largest_constant
from schedproof.kernel.ir.floats import FUNCTIONS
from schedproof.kernel.ir.leaves import operands
from schedproof.kernel.ir.taint import Taint
from schedproof.kernel.native import choices
from schedproof.kernel.native.assembly import Assembly
from schedproof.kernel.native.emitter import Emitter
from schedproof.kernel.native.sequences import Words
from schedproof.kernel.python.intrinsics import bound, mix

NAMES = 0x7FF8 << 48
"""Words from here on name a term or a test."""
EVERYWHERE = 0
"""The region of a step that has made no test."""
_UNANSWERED = NAMES - 1


class Question(IntEnum):
    BOUND_TO = 1
    SUM = 2
    DIFFERENCE = 3
    PRODUCT = 4
    AS_FLOAT = 5
    FLOAT_PRODUCT = 6
    FLOAT_QUOTIENT = 7
    ORDINAL = 8
    AT_MOST = 9
    EQUAL = 10
    """These two are answered by 0, 1 or a test."""
    OUTCOME = 11
    """Of a test, for a witness."""
    FAILING = 12
    PASSING = 13
    """The part of a region in which a test has that outcome."""


_QUESTIONS: dict[Op | str, Question] = {
    Op.ADD: Question.SUM,
    Op.SUB: Question.DIFFERENCE,
    Op.MUL: Question.PRODUCT,
    Op.LE: Question.AT_MOST,
    Op.EQ: Question.EQUAL,
    "from_int": Question.AS_FLOAT,
    "fmul": Question.FLOAT_PRODUCT,
    "fdiv": Question.FLOAT_QUOTIENT,
    "ordinal": Question.ORDINAL,
}
_COMPARISONS = (Op.LT, Op.LE, Op.EQ)

MOST_AT_ONCE = 1 << 12
# After the words of `choices`: these; for each state that is expanded, its witness and
# the events to take; and the cache.
REGION, WITNESS, ASK, OPEN_ENTRY, WITNESSES = range(choices.VALUES, choices.VALUES + 5)
"""ASK has the address of a function, which is to fill in the answer of OPEN_ENTRY."""
EVENTS, _CACHE = WITNESSES + MOST_AT_ONCE, WITNESSES + 2 * MOST_AT_ONCE
ANSWER, _ENTRY_WORDS = 3, 4
"""An entry is a question, its two operands and its answer."""
_ENTRIES, _TRIES = 1 << 18, 8
TABLE_WORDS = _CACHE + _ENTRY_WORDS * (_ENTRIES + _TRIES)

Memory = Any

_ASKING = f"""\
define internal i64 @ask(i64 %table, i64 %question, i64 %left, i64 %right) nounwind noinline {{
entry:
%at = call i64 @unknowns.entry_for(i64 %table, i64 %question, i64 %left, i64 %right)
%cells = inttoptr i64 %table to ptr
%own = getelementptr i64, ptr %cells, i64 %at
%cell = getelementptr i64, ptr %own, i64 {ANSWER}
br label %look
look:
%answer = load i64, ptr %cell
%is_missing = icmp eq i64 %answer, {_UNANSWERED}
br i1 %is_missing, label %python, label %done
python:
%address = getelementptr i64, ptr %cells, i64 {ASK}
%function = load ptr, ptr %address
call void %function()
br label %look
done:
ret i64 %answer
}}
define internal i64 @compare(i64 %table, i64 %question, i64 %left, i64 %right) nounwind noinline {{
entry:
%test = call i64 @ask(i64 %table, i64 %question, i64 %left, i64 %right)
%is_decided = icmp slt i64 %test, {NAMES}
br i1 %is_decided, label %decided, label %tested
decided:
ret i64 %test
tested:
%cells = inttoptr i64 %table to ptr
%of_witness = getelementptr i64, ptr %cells, i64 {WITNESS}
%of_region = getelementptr i64, ptr %cells, i64 {REGION}
%witness = load i64, ptr %of_witness
%region = load i64, ptr %of_region
%outcome = call i64 @ask(i64 %table, i64 {Question.OUTCOME}, i64 %test, i64 %witness)
%which = add i64 %outcome, {Question.FAILING}
%part = call i64 @ask(i64 %table, i64 %which, i64 %region, i64 %test)
store i64 %part, ptr %of_region
ret i64 %outcome
}}"""


class Bound:
    """A table of ints for a machine to read. A search binds each key to a number or an unknown."""

    def __init__(self, keys: Iterable[int]) -> None:
        self.keys = tuple(keys)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> int:
        return bound(self.keys[index])


def bit_of(event: int) -> int:
    """Some events share one. A step that is taken twice does no harm."""
    return 1 << event % 56


def begins(table: Memory, place: int, event: int) -> bool:
    """Makes ready for a step from the state at this place, and says whether it is wanted."""
    table[WITNESS], table[REGION] = table[WITNESSES + place], EVERYWHERE
    return bool(table[EVENTS + place] & bit_of(event))


def entry_for(table: Memory, question: int, left: int, right: int) -> int:
    """Its own, or else one that is made ready for its answer."""
    first = _CACHE + _ENTRY_WORDS * (mix(mix(mix(1, left), right), question) & _ENTRIES - 1)
    at = first
    while table[at] and at < first + _ENTRY_WORDS * _TRIES:
        if table[at] == question and table[at + 1] == left and table[at + 2] == right:
            return at
        at += _ENTRY_WORDS
    at = first if table[at] else at
    table[at], table[at + 1], table[at + 2] = question, left, right
    table[at + ANSWER], table[OPEN_ENTRY] = _UNANSWERED, at
    return at


def _may_be_unknown(let: Let, of_operands: list[int]) -> int:
    return let.op is Op.BOUND or (let.op not in _COMPARISONS and any(of_operands))


class AskingEmitter(Emitter):
    def __init__(self, code: Assembly, program: Program, trusted: Collection[str]) -> None:
        super().__init__(code, program, trusted)
        if largest_constant(program) >= _UNANSWERED:
            raise Unsupported("a constant is too large to stand beside unknowns")
        self._unknown = Taint(program, {}, _may_be_unknown)
        code.routines[entry_for] = None
        code.declarations.add(_ASKING)

    def _ask(self, question: Question, left: str, right: str = "0") -> str:
        routine = "compare" if question in (Question.AT_MOST, Question.EQUAL) else "ask"
        arguments = f"i64 %choices, i64 {question}, i64 {left}, i64 {right}"
        return self.code.value(f"call i64 @{routine}({arguments})")

    def _loop(self, loop: Loop) -> None:
        if loop.count is not None and self._unknown.of(loop.count)[0]:
            raise Unsupported("an unknown counts the laps of a loop", loop.where)
        super()._loop(loop)

    def _let(self, let: Let) -> Words:
        if not any(any(self._unknown.of(arg)[:1]) for arg in operands(let)):
            is_read = let.op is Op.BOUND
            return (
                [self._ask(Question.BOUND_TO, *self._of(let.args[0]))]
                if is_read
                else super()._let(let)
            )
        op = FUNCTIONS[let.index].name if let.op is Op.FLOAT else let.op
        if self._guards.trusts(let.where) or op not in (*_QUESTIONS, Op.LT):
            raise Unsupported("an unknown is used in a way that is not followed", let.where)
        code, words = self.code, [self._word(arg) for arg in let.args]
        if op is Op.LT:
            return [code.binary("xor", self._ask(Question.AT_MOST, *words[::-1]), 1)]
        if let.op is Op.FLOAT and len(words) > 1:
            halves = zip(words[::2], words[1::2], strict=True)
            words = [code.binary("or", code.binary("shl", high, 32), low) for high, low in halves]
        answer = self._ask(_QUESTIONS[op], *words)
        if self._size(let.target) == 1:
            return [answer]
        return [code.binary("ashr", answer, 32), code.binary("and", answer, (1 << 32) - 1)]
