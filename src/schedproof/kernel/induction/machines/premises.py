"""A proof says nothing of a run that breaks its premise, so short runs had better meet it."""

from collections.abc import Collection

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.ir import Program, Unsupported
from schedproof.kernel.ir.interpreter import GaveUp, Misfit, NoAnswer
from schedproof.kernel.python.unreached import run_briefly


def require_plausible(premises: Collection[str], machine: AnyMachine, step: Program) -> None:
    if not premises:
        return
    try:
        run_briefly(machine, step)
    except GaveUp as error:
        if (premise := error.stop.premise) in premises:
            cause = f"it would assume that {premise}, which a short run shows to be false"
            raise Unsupported(cause, error.stop.where) from None
    except (NoAnswer, Misfit):
        pass
