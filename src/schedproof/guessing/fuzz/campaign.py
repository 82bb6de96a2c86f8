"""Many random runs, and the verdicts that they allow."""

import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import FlakyStrategyDefinition
from hypothesis.stateful import run_state_machine_as_test

from schedproof.guessing.fuzz.random_run import RandomRun, Tally
from schedproof.guessing.fuzz.state_machine import Move, Player, base_settings, rules_for
from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.liveness_marks import is_liveness, scope_of
from schedproof.kernel.cpython.objects.frozen import holds_frozen
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.strict_predicates import strict
from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.ir import Unsupported
from schedspec.machine import Drains, Eventually, EveryJobLeaves, NeverSpins

VACUOUS = "nothing was checked"
_MOST_STAMINA = 400
_RUNS_IN_CPYTHON, _WORTH_COMPILING = 20, 2.0


class _Stop(BaseException):
    """Ends the campaign. Hypothesis would take an `Exception` for a failure and replay it."""


class Campaign:
    """No run fails as Hypothesis sees it: violations are collected, and shrunk by the caller."""

    def __init__(self, machine: AnyMachine, properties: Sequence[str], options: Options) -> None:
        self._machine, self._properties, self._options = strict(machine), properties, options
        self._deadline = time.monotonic() + options.seconds
        self._stepper = Stepper(machine)
        self._tally = Tally()
        self._runs, self._began = 0, 0.0
        self._cut_off = ""
        self._fault: MachineFault | None = None

    def findings(self) -> list[Finding]:
        self._cut_off = impurity(self._machine) or ""
        if not self._cut_off and self._machine.events and self._options.runs > 0:
            self._run()
        return [self._finding(name) for name in self._properties]

    def _run(self) -> None:
        settings = base_settings(
            hypothesis.settings.get_profile("default"),
            max_examples=self._options.runs,
            phases=[hypothesis.Phase.generate],
            database=None,
            derandomize=False,
            verbosity=hypothesis.Verbosity.quiet,
        )
        rules = hypothesis.seed(self._options.seed)(rules_for(self._machine, self._start))
        # Where a stop falls on a path that an earlier run went on from, Hypothesis calls it flaky.
        with (
            _scratch_home(),
            _without_constants(),
            self._stepper,
            suppress(_Stop, FlakyStrategyDefinition),
        ):
            run_state_machine_as_test(rules, settings=settings)
        if self._fault:
            raise self._fault

    def _start(self) -> Player:
        if self._runs == self._options.runs:  # Hypothesis does not count the runs that it discards
            raise _Stop
        self._began = self._began if self._runs else time.process_time()
        self._runs += 1
        self._options.progress(f"run {self._runs} of {self._options.runs}")
        if self._runs == _RUNS_IN_CPYTHON + 1:
            self._compile_if_it_pays()
        salt = f"{self._options.seed} {self._runs}"
        # What the first runs miss is rare, so later ones go further.
        stamina = min(3 * self._runs, _MOST_STAMINA)
        trial = RandomRun(
            self._stepper, self._properties, self._tally, self._mind_the_clock, salt, stamina
        )

        def play(move: Move) -> None:
            try:
                move(trial)
            except MachineFault as fault:
                self._fault = fault
                raise _Stop from None
            failure = self._tally.endings[-1].failure if self._tally.endings else None
            if failure and failure.hung:
                self._cut_off = f"stopped at run {self._runs}: {failure}"
            if self._cut_off or all(name in self._tally.found for name in self._properties):
                raise _Stop

        return play

    def _compile_if_it_pays(self) -> None:
        """The runs are the same either way, so the clock may decide."""
        to_come = (time.process_time() - self._began) * (self._options.runs / self._runs - 1)
        machine = self._machine
        # To turn each row back into a state, for a predicate, would cost what a step does.
        rules = [machine.properties[name] for name in self._properties]
        has_predicates = machine.assumptions or any(
            isinstance(r, Eventually | NeverSpins) for r in rules
        )
        if to_come > _WORTH_COMPILING and not (has_predicates or holds_frozen(machine.initial)):
            from schedproof.guessing.fuzz.swift_stepper import SwiftStepper

            with suppress(Unsupported):
                self._stepper = SwiftStepper(self._stepper, cache=self._options.cache)

    def _mind_the_clock(self) -> None:
        if time.monotonic() > self._deadline:
            self._cut_off = (
                f"the time budget of {self._options.seconds:g} s ran out in run {self._runs} of "
                f"{self._options.runs}; allow more time, or make the scope smaller"
            )
            raise _Stop

    def _finding(self, name: str) -> Finding:
        tally = self._tally
        scope = (
            f"{scope_of(self._machine, name)}; {self._runs:,} random run{'s' * (self._runs != 1)} "
            f"of {tally.events:,} events in all, seed {self._options.seed}"
        )
        violation = tally.found.get(name)
        reason = "" if violation else self._cut_off or why_unknown(self._machine, tally, name)
        verdict = Verdict.VIOLATED if violation else Verdict.UNKNOWN if reason else Verdict.TESTED
        return Finding(
            property=name,
            verdict=verdict,
            engine="fuzz",
            scope=scope,
            reason=reason,
            bars_passing=reason.startswith(VACUOUS),
            warnings=tuple(self._warnings(name)) if verdict is Verdict.TESTED else (),
            counterexample=violation.run if violation else None,
        )

    def _warnings(self, name: str) -> Iterator[str]:
        if self._tally.endings:
            yield f"{cut_short(self._tally)}, and what would follow is not checked"
        starvation = isinstance(self._machine.properties[name], EveryJobLeaves)
        if starvation and not self._tally.someone_waited:
            yield "no job ever had to wait, so this scope may be too small to show a fault"


def why_unknown(machine: AnyMachine, tally: Tally, name: str) -> str:
    """Why runs that found no violation of a property do not make it `tested`. Empty if they do."""
    if not is_liveness(machine, name):
        if _never_had_jobs(machine, tally):
            return f"{VACUOUS}: no job was ever live"
        # A policy that fails in every tick leaves nothing of its decisions to check.
        if tally.ticks if tally.endings and tally.saw_jobs else tally.moves:
            return ""
        return f"{VACUOUS}: {cut_short(tally) or 'no event was ever enabled'}"
    if tally.endings:
        return f"{cut_short(tally)}; mend that first"
    if name in tally.doubts:
        return tally.doubts[name]
    if not tally.saw_fair_run:
        return f"{VACUOUS}: no run met the assumptions"
    if tally.followed[name]:
        return ""
    rule = machine.properties[name]
    if isinstance(rule, Drains | EveryJobLeaves):
        is_picky = isinstance(rule, EveryJobLeaves) and rule.among
        which = "job that `among` accepts" if is_picky else "live job"
        return f"{VACUOUS}: no {which} was followed"
    has_premise = isinstance(rule, Eventually) and rule.after
    return f"{VACUOUS}: no run was followed{' on from `after`' * bool(has_premise)}"


def _never_had_jobs(machine: AnyMachine, tally: Tally) -> bool:
    has_jobs = machine.tick is not None and machine.max_live is not None
    return has_jobs and not (tally.saw_jobs or tally.endings)


def cut_short(tally: Tally) -> str:
    if not tally.endings:
        return ""
    end = tally.endings[0]
    cause = f"a violation of {end.broken}" if end.broken else str(end.failure)
    return f"some runs end early in {cause}"


@contextmanager
def _without_constants() -> Iterator[None]:
    """Hypothesis would parse every module that is not installed, for numbers to draw.

    That takes over a second, and our draws are only indexes and seeds. No setting turns it off.
    """
    providers = sys.modules.get("hypothesis.internal.conjecture.providers")
    provider: Any = getattr(providers, "HypothesisProvider", None)
    usual = getattr(provider, "_maybe_draw_constant", None)
    if usual:
        provider._maybe_draw_constant = lambda *args, **keywords: None
    try:
        yield
    finally:
        if usual:
            provider._maybe_draw_constant = usual


@contextmanager
def _scratch_home() -> Iterator[None]:
    """Even with no database, Hypothesis keeps caches in `.hypothesis` in the current folder."""
    with tempfile.TemporaryDirectory(prefix="schedproof-") as folder:
        set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)
