"""Tries a proof for any size, with few guesses and then with more."""

import time
from collections.abc import Sequence
from typing import Any

from schedproof.guessing.sampling.states import NotProved, sample_states
from schedproof.guessing.templates.any_size import guesses
from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.induction.houdini import THOROUGH, USUAL
from schedproof.kernel.induction.machines.any_size import AnySizeProof, not_proved, why_unfit
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.logic.solver import OutOfTime
from schedproof.kernel.logic.values import WrongType, from_python
from schedspec.machine import Machine

_SHARE_OF_TIME = 0.4


def prove_any_size(
    machine: Machine[Any, Any], properties: Sequence[str], options: Options
) -> dict[str, Finding]:
    """`proved`, or `unknown` with the reason. Never `violated`."""
    findings = {
        name: not_proved(name, why) for name in properties if (why := why_unfit(machine, name))
    }
    wanted = [name for name in properties if name not in findings]
    if not wanted:
        return findings
    deadline = time.monotonic() + options.seconds * _SHARE_OF_TIME
    try:
        states, programs, optimistic = sample_states(machine), Programs(machine), True
        reached = [from_python(programs.state, state) for state in states]
        for strategy in (USUAL, THOROUGH):
            options.progress("proving for any size")
            thorough = strategy.is_thorough
            guessed = guesses(programs.state, reached, thorough=thorough, optimistic=optimistic)
            proof = AnySizeProof(programs, guessed, strategy, deadline)
            optimistic = not proof.was_too_optimistic
            for name in wanted:
                findings[name] = proof.finding(name, options)
            wanted = [name for name in wanted if findings[name].verdict is Verdict.UNKNOWN]
            if proof.is_safe or not wanted:
                break  # The further guesses seldom help to drain.
    except (NotProved, Unsupported, WrongType) as error:
        findings |= {name: not_proved(name, str(error)) for name in wanted}
    except (OutOfTime, RecursionError) as error:
        reason = "time ran out" if isinstance(error, OutOfTime) else "the code is nested too deeply"
        findings = {name: not_proved(name, reason) for name in wanted} | findings
    return {name: findings[name] for name in properties}
