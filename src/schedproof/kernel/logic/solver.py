"""One query, one fresh Z3 context.

Effort is counted in Z3's resource units, so an answer is the same from run to run. The clock can
only turn an answer into `OutOfTime`.
"""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, TypeAlias

from schedproof.kernel.logic.rewriting import Rewriter
from schedproof.kernel.logic.smtlib import script
from schedproof.kernel.logic.terms import Expr, Sort, Term, and_

DEFAULT_RLIMIT = 20_000_000
_POLL_SECONDS = 0.05


class OutOfTime(Exception):
    """The time budget ran out. Whatever was being decided is `unknown`."""


@dataclass(frozen=True)
class Unsat:
    pass


@dataclass(frozen=True)
class Unknown:
    reason: str


class Sat:
    """A model. It gives a value to every term, also to those that the query left out."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._evaluate = Rewriter({}, self._leaf)

    def value(self, x: Expr) -> int:
        """An int, or a bool for a formula."""
        result = self._evaluate(x)
        assert not isinstance(result, Term)
        return result

    def _leaf(self, term: Term, args: Sequence[Expr]) -> Expr:
        import z3

        context = self._model.ctx
        sorts = {Sort.INT: z3.IntSort(context), Sort.BOOL: z3.BoolSort(context)}
        if term.op == "var":
            node = z3.Const(term.data, sorts[term.sort])
        else:
            signature = [sorts[sort] for sort in (*term.data.params, term.sort)]
            values = [
                (z3.BoolVal if isinstance(arg, bool) else z3.IntVal)(arg, context) for arg in args
            ]
            node = z3.Function(term.data.name, *signature)(*values)
        found = self._model.eval(node, model_completion=True)
        if term.sort is Sort.BOOL:
            return bool(z3.is_true(found))
        # Z3 has not seen the bounds of a variable that the query left out.
        value: int = found.as_long()
        value = value if term.low is None else max(value, term.low)
        return value if term.high is None else min(value, term.high)


Answer: TypeAlias = Sat | Unsat | Unknown


def solve(
    assertions: Sequence[Expr],
    *,
    rlimit: int = DEFAULT_RLIMIT,
    deadline: float | None = None,
    settings: Mapping[str, int | bool] | None = None,
) -> Answer:
    """Can all of `assertions` be true at once?

    `deadline` is on the clock of `time.monotonic`; past it, this raises `OutOfTime`.
    """
    if and_(*assertions) is False:
        return Unsat()
    import z3

    solver = z3.SimpleSolver(ctx=z3.Context())
    solver.set("rlimit", rlimit)
    for name, value in (settings or {}).items():
        solver.set(name, value)
    solver.from_string(script(assertions))
    answer = run_check(solver, deadline)
    if answer == z3.unsat:
        return Unsat()
    if answer == z3.sat:
        return Sat(solver.model())
    if "incomplete" in solver.reason_unknown():
        return Unknown("Z3 cannot decide this nonlinear arithmetic")
    return Unknown("Z3 reached its resource limit")


def run_check(solver: Any, deadline: float | None, *assumptions: Any) -> Any:
    """`solver.check`, which Ctrl-C and the deadline can stop."""
    # Z3's own handler turns Ctrl-C into one more `unknown`, so it works on a thread while
    # Python's handler stays in charge of this one.
    solver.set("ctrl_c", False)
    if deadline is not None and time.monotonic() >= deadline:
        raise OutOfTime
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(solver.check, *assumptions)
        try:
            while not wait([future], _POLL_SECONDS).done:
                if deadline is not None and time.monotonic() >= deadline:
                    raise OutOfTime
            return future.result()
        finally:
            while not future.done():
                solver.ctx.interrupt()
                wait([future], _POLL_SECONDS)
