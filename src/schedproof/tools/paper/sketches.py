"""Why a bound on waiting is true, for a reader. Z3's obligations are the proof."""

from collections.abc import Sequence
from types import FunctionType

from schedproof.kernel.theorems.statement import Theorem
from schedproof.proofs.runs import nobody_is_late
from schedproof.tools.paper import tex
from schedproof.tools.paper.clauses import Clauses


def of_ranking(sentences: Sequence[str]) -> str:
    return "\n".join(map(tex.prose, sentences))


def of_script(theorem: Theorem, clauses: Clauses) -> str:
    """Empty unless the script uses `served_in_turn`."""
    argued = (loop.where for loop in theorem.loops if nobody_is_late in loop.invariants)
    where = next(argued, {})
    if where.keys() != {"patience", "rate"}:
        return ""
    patience, rate = (
        clauses.number(each) if isinstance(each, FunctionType) else str(each)
        for each in (where["patience"], where["rate"])
    )
    if patience is None or rate is None:
        return ""
    work = rf"({clauses.variable('limit')} - 1) \cdot {clauses.variable('longest')}"
    divisor = rate if len(rate) == 1 else f"({rate})"
    ticks = work if rate == "1" else rf"\lfloor {work} / {divisor}\rfloor"
    return (
        f"Let $\\tau$ be ${patience}$, or 1 if that is less. Take a job that has waited $\\tau$ "
        "ticks, and call another \\emph{behind} it if that one came later, is waiting, and has "
        "waited at least $\\tau$ ticks less. Whatever arrives from then on is behind it, and the "
        "policy starts no such job before it. So from its $\\tau$-th on, each tick that the job "
        f"waits takes at least ${rate}$ from the work of the others that are not behind it. That "
        f"work is at most ${work}$, so the job waits at most $\\tau - 1 + {ticks}$ ticks."
    )
