"""Tries a proof for any size, of all properties together, and then of some apart from crashes."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from schedproof.guessing.prove.any_size_plan import Try, plan
from schedproof.guessing.prove.streams import Sizes, starving_run
from schedproof.guessing.sampling.states import NotProved, first_states, sample_states
from schedproof.guessing.templates.any_size import guesses
from schedproof.guessing.templates.loops import up_to_a_contract
from schedproof.guessing.templates.rankings import with_rankings
from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.induction.houdini import THOROUGH, USUAL
from schedproof.kernel.induction.machines.any_size import (
    AnySizeProof,
    not_proved,
    why_unfit,
)
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir import Program, Unsupported
from schedproof.kernel.logic.solver import OutOfQuestions, OutOfTime, Ration, clock
from schedproof.kernel.logic.values import WrongType, from_python
from schedproof.kernel.python.lowering.foreign_keys import allowing_foreign_keys
from schedspec.machine import EveryJobLeaves, Machine

_SHARE_OF_TIME = 0.4
_QUESTIONS_IF_SETTLED = 350
"""For the further guesses, which seldom help and can take a minute. No known proof takes more."""
_NOT_ALL_TRIED = "; more is tried if the model expects `proved`"
_UNKNOWNS = "floats and calls outside the subset are unknown, so `step` might raise"
_TOO_DEEP = "the code is nested too deeply"


def prove_any_size(
    machine: Machine[Any, Any], properties: Sequence[str], options: Options
) -> dict[str, Finding]:
    """`proved`, or `unknown` with the reason. Never `violated`, but it may have a lasso."""
    findings = {
        name: not_proved(name, why) for name in properties if (why := why_unfit(machine, name))
    }
    wanted = [name for name in properties if name not in findings]
    if not wanted:
        return findings
    seconds = options.seconds * _SHARE_OF_TIME
    deadline = clock() + seconds
    try:
        states = sample_states(machine)
        try:
            programs, step = _lowered(machine)
        except Unsupported:
            with allowing_foreign_keys():
                programs, step = _lowered(machine)
    except (NotProved, Unsupported) as error:
        return {name: findings.get(name) or not_proved(name, str(error)) for name in properties}
    except RecursionError:
        return {name: findings.get(name) or not_proved(name, _TOO_DEEP) for name in properties}
    tried = {name: not_proved(name, _UNKNOWNS) for name in wanted}
    is_extra = set(wanted) <= set(options.settled) and not options.expects_proof
    ration = Ration(_QUESTIONS_IF_SETTLED if is_extra else math.inf)
    for each in plan(programs, step, tried):
        # A proof apart from crashes is small, and must not be starved by the others.
        spare = max(deadline - clock(), seconds / 2 * bool(each.less and each.less.only))
        until = clock() + spare * each.share
        found = _attempt(states, options, each, until, ration)
        for name in each.names:
            is_first = tried[name].reason.endswith(_UNKNOWNS)
            tried[name] = found[name] if is_first or _is_proved(found, name) else tried[name]
    findings |= tried
    return {name: findings[name] for name in properties}


def _lowered(machine: Machine[Any, Any]) -> tuple[Programs, Program]:
    programs = Programs(machine)
    return programs, programs.of(machine.step, 2, programs.state)


def _attempt(
    states: Sequence[Any], options: Options, planned: Try, deadline: float, ration: Ration
) -> dict[str, Finding]:
    """With few guesses, and then with more as far as the `ration` goes."""
    findings: dict[str, Finding] = {}
    failures: list[Sizes] = []
    programs, wanted, less = planned.programs, list(planned.names), planned.less
    machine, optimistic = programs.machine, True
    is_elaborate = bool(machine.family and machine.family.is_elaborate)
    try:
        reached = [from_python(programs.state, state) for state in states]
        ranked = [name for name in wanted if isinstance(machine.properties[name], EveryJobLeaves)]
        if ranked and not any(machine.live(state) for state in states):
            findings |= {name: not_proved(name, "no run was found with a job") for name in ranked}
            wanted, ranked = [name for name in wanted if name not in ranked], []
        arrivals = [
            from_python(programs.state, x) for x in (first_states(machine) if ranked else ())
        ]
        # A ranking that runs out of time must not cost the other properties their proofs.
        wanted.sort(key=ranked.__contains__)
        for strategy in (USUAL, THOROUGH):
            options.progress("proving for any size")
            thorough = strategy.is_thorough
            guessed = guesses(
                programs.state,
                reached,
                thorough=thorough,
                optimistic=optimistic,
                indexes=is_elaborate and not thorough,
            )
            if less:
                step = programs.of(machine.step, 2, programs.state)
                guessed = guessed._replace(
                    less=less, loops=up_to_a_contract(step, prefixes=thorough)
                )
            if ranked and less is None:
                guessed = with_rankings(guessed, programs.state, [*reached, *arrivals], failures)
            with ration if thorough and optimistic else nullcontext():
                proof = AnySizeProof(programs, guessed, strategy, deadline)
            optimistic = not proof.was_too_optimistic
            for name in wanted:
                findings[name] = proof.finding(name, options)
                if failures:
                    run = starving_run(machine, name, failures.pop())
                    findings[name] = replace(findings[name], beyond_scope=run)
            wanted = [name for name in wanted if findings[name].verdict is Verdict.UNKNOWN]
            if proof.is_safe or not wanted or (planned.is_brief and optimistic):
                break  # The further guesses seldom help to drain.
    except (Unsupported, WrongType) as error:
        findings |= {n: not_proved(n, str(error)) for n in wanted if not _is_proved(findings, n)}
    except OutOfQuestions:
        findings |= {
            n: replace(findings[n], reason=findings[n].reason + _NOT_ALL_TRIED) for n in wanted
        }
    except (OutOfTime, RecursionError) as error:
        reason = "time ran out" if isinstance(error, OutOfTime) else _TOO_DEEP
        findings = {name: not_proved(name, reason) for name in wanted} | findings
    return findings


def _is_proved(findings: dict[str, Finding], name: str) -> bool:
    return name in findings and findings[name].verdict is Verdict.PROVED
