"""Tries a proof for any size, with few guesses and then with more."""

import time
from collections.abc import Sequence
from typing import Any

from schedproof.guessing.sampling.states import NotProved, sample_states
from schedproof.guessing.templates.any_size import guesses
from schedproof.guessing.templates.rankings import with_rankings
from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.induction.houdini import THOROUGH, USUAL
from schedproof.kernel.induction.machines.any_size import AnySizeProof, not_proved, why_unfit
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.logic.solver import OutOfTime
from schedproof.kernel.logic.values import WrongType, from_python
from schedspec.machine import EveryJobLeaves, Machine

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
        ranked = [name for name in wanted if isinstance(machine.properties[name], EveryJobLeaves)]
        if ranked and not any(machine.live(state) for state in states):
            findings |= {name: not_proved(name, "no run was found with a job") for name in ranked}
            wanted, ranked = [name for name in wanted if name not in ranked], []
        # A ranking that runs out of time must not cost the other properties their proofs.
        wanted.sort(key=ranked.__contains__)
        for strategy in (USUAL, THOROUGH):
            options.progress("proving for any size")
            thorough = strategy.is_thorough
            guessed = guesses(programs.state, reached, thorough=thorough, optimistic=optimistic)
            if ranked:
                guessed = with_rankings(guessed, programs.state, reached)
            proof = AnySizeProof(programs, guessed, strategy, deadline)
            optimistic = not proof.was_too_optimistic
            for name in wanted:
                findings[name] = proof.finding(name, options)
            wanted = [name for name in wanted if findings[name].verdict is Verdict.UNKNOWN]
            if proof.is_safe or not wanted:
                break  # The further guesses seldom help to drain.
    except (NotProved, Unsupported, WrongType) as error:
        findings |= {n: not_proved(n, str(error)) for n in wanted if not _is_proved(findings, n)}
    except (OutOfTime, RecursionError) as error:
        reason = "time ran out" if isinstance(error, OutOfTime) else "the code is nested too deeply"
        findings = {name: not_proved(name, reason) for name in wanted} | findings
    return {name: findings[name] for name in properties}


def _is_proved(findings: dict[str, Finding], name: str) -> bool:
    return name in findings and findings[name].verdict is Verdict.PROVED
