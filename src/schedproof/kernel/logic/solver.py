"""The one way to Z3: SMT-LIB text goes in, and answers and values come out.

Each `Solver` has a fresh context, and its effort is counted in Z3's resource units, so an answer is
the same from run to run. The clock can only turn an answer into `OutOfTime`.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from enum import Enum, auto
from functools import lru_cache
from typing import Any, TypeAlias

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.smtlib import Writer
from schedproof.kernel.logic.terms import Sort, Term

Valuation: TypeAlias = Callable[[Term], int]
"""The value of any integer or formula in one model."""
_POLL_SECONDS = 0.05


class OutOfTime(Exception):
    """The time budget ran out. Whatever was being decided is `unknown`."""


class OutOfQuestions(Exception):
    """A `Ration` is used up. Unlike time, that happens at the same point on every computer."""


class Ration:
    """So many questions to Z3, for all the `with` blocks that it is used in."""

    def __init__(self, questions: float) -> None:
        self.left = questions

    def __enter__(self) -> None:
        self._token = _ration.set(self)

    def __exit__(self, *exception: object) -> None:
        _ration.reset(self._token)


_ration: ContextVar[Ration | None] = ContextVar("ration", default=None)


class Answer(Enum):
    SAT = auto()
    UNSAT = auto()
    UNKNOWN = auto()


def clock() -> float:
    """What deadlines are set by. It counts CPU time, so that other programs cost no proof."""
    return time.process_time()


def check_time(deadline: float) -> None:
    if clock() >= deadline:
        raise OutOfTime


def solve(
    formulas: Sequence[Term], rlimit: int, deadline: float = math.inf
) -> tuple[Answer, Valuation]:
    """Can all of `formulas` be true at once? If so, the valuation makes them true."""
    if t.and_(*formulas) is t.FALSE:
        return Answer.UNSAT, t.constant
    solver = Solver(deadline, rlimit)
    solver.state(formulas)
    return solver.ask(), lambda term: solver.values([term])[0]


class Solver:
    """It can be asked several related questions."""

    def __init__(self, deadline: float, rlimit: int, *, multiplies: bool = True) -> None:
        import z3

        self._z3: Any = z3
        self._solver = z3.SimpleSolver(ctx=z3.Context())
        # Z3's own handler turns Ctrl-C into one more `unknown`.
        self._solver.set(rlimit=rlimit, ctrl_c=False)
        self._parser = z3.ParserContext(self._solver.ctx)
        self._deadline = deadline
        self._writer = Writer(multiplies=multiplies)
        self._handles: dict[Term, Any] = {}
        self._model: Any = None

    def state(self, formulas: Iterable[Term]) -> None:
        for formula in formulas:
            self._writer.state(formula)

    def ask(self, *assumptions: Term) -> Answer:
        """Can what was stated be true together with `assumptions`?"""
        self._name(assumptions)
        self._flush()
        switches = []
        for assumption in assumptions:
            switch = self._z3.Bool(f"if{assumption.digest.hex()}", self._solver.ctx)
            self._solver.add(self._z3.Implies(switch, self._handles[assumption]))
            switches.append(switch)
        answer = self._check(*switches)
        self._model = self._solver.model() if answer is Answer.SAT else None
        return answer

    def run(self, script: str) -> Answer:
        self._solver.from_string(script)
        return self._check()

    def values(self, terms: Sequence[Term]) -> list[int]:
        """In the model that the last question found. What that left out is 0 or false."""
        self._name([term for term in terms if term.op not in ("int", "bool")])
        found = []
        for term in terms:
            if term not in self._handles:
                found.append(t.constant(term))
                continue
            value = self._model.eval(self._handles[term], model_completion=True)
            found.append(self._z3.is_true(value) if term.sort is Sort.BOOL else value.as_long())
        return found

    def why_unknown(self) -> str:
        if "incomplete" in self._solver.reason_unknown():
            return "Z3 cannot decide this nonlinear arithmetic"
        return "Z3 reached its resource limit"

    def _name(self, terms: Sequence[Term]) -> None:
        """Z3's parser gives back only assertions, so each term goes through one that is dropped."""
        new = [term for term in dict.fromkeys(terms) if term not in self._handles]
        if not new:
            return
        names = [self._writer.name(term) for term in new]
        self._flush()
        parsed = self._parser.from_string("".join(f"(assert (= {name} {name}))" for name in names))
        for term, equation in zip(new, parsed, strict=True):
            self._handles[term] = equation.arg(0)

    def _flush(self) -> None:
        context, solver = self._solver.ctx.ref(), self._solver.solver
        parsed = self._parser.from_string(self._writer.take())
        for place in range(len(parsed)):
            formula = self._z3.Z3_ast_vector_get(context, parsed.vector, place)
            self._z3.Z3_solver_assert(context, solver, formula)

    def _check(self, *switches: Any) -> Answer:
        """Z3 works on a thread, so that Ctrl-C and the deadline can stop it."""
        check_time(self._deadline)
        if ration := _ration.get():
            ration.left -= 1
            if ration.left < 0:
                raise OutOfQuestions
        future = _thread_for(os.getpid(), threading.get_ident()).submit(
            self._solver.check, *switches
        )
        try:
            while not wait([future], _POLL_SECONDS).done:
                check_time(self._deadline)
            return Answer[str(future.result()).upper()]
        finally:
            while not future.done():
                self._solver.ctx.interrupt()
                wait([future], _POLL_SECONDS)


@lru_cache(maxsize=8)
def _thread_for(process: int, caller: int) -> ThreadPoolExecutor:
    """Starting a thread takes longer than most questions do. A fork leaves threads behind."""
    return ThreadPoolExecutor(1, "z3")
