"""One policy under one set of rules, ready for any number of workloads."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from schedproof.inputs import BadInput
from schedproof.kernel.cpython.failure import MachineFault, describe, is_reference
from schedproof.kernel.findings import InternalFault
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.records import within
from schedproof.kernel.native.assembly import Site, Stop
from schedproof.kernel.python.snapshots import ORIGINS
from schedproof.tools.simulate.compiled import CompiledLoop
from schedproof.tools.simulate.interpreted import NewTrait, interpret
from schedproof.tools.simulate.loop_memory import (
    DECISIONS,
    NOW,
    SUBMITTED,
    ResultArrays,
    RunLimits,
)
from schedproof.tools.simulate.policy_traits import Traits, traits_of
from schedproof.tools.simulate.requests import Requests, Variety
from schedproof.tools.simulate.result_arrays import (
    DEFAULT_BACKLOG,
    limits_of,
    new_results,
    read_results,
)
from schedproof.tools.simulate.run import SimulatedRun
from schedproof.tools.simulate.workload import Workload
from schedspec.events import ATTRIBUTES, Submit
from schedspec.features.wake_ups import Decisions
from schedspec.fitting import completed, flaws_of_rules
from schedspec.records import Policy, State
from schedspec.rules import Rules
from schedspec.transition import initial_state
from schedspec.words import counted

AT_EVENTS = Rules(decisions=Decisions.EVENTS)
_FINEST_FOR_GROWTH = 100_000
_LONGEST_REPLAY = 20_000
"""Decisions that CPython goes through again, to have an exception's own words."""


class PolicyFailed(BadInput):
    """The policy raised an exception, or the machine refused its decision."""


class Simulator:
    """`poll` is in ticks, and 0 is never. By default a policy is polled only if it needs to be."""

    def __init__(
        self,
        policy: Policy,
        gpus: int,
        rules: Rules = AT_EVENTS,
        *,
        poll: int | None = None,
        native: bool = True,
        twin: Policy | None = None,
        requests: Sequence[Submit] = (),
    ) -> None:
        """A `twin` is compiled in the place of a policy that keeps state on its object.

        Jobs draw what a workload does not give them, such as their resources, from `requests`.
        """
        self._variety = Variety(requests, rules)
        rules = completed(rules, gpus, self._variety.requests)
        # Guarantees that no longer fit a smaller pool are cut down by `entitlements`.
        for flaw in flaws_of_rules(replace(rules, tenants=()), gpus):
            raise BadInput(None, flaw)
        try:
            self._initial = initial_state(gpus, policy=policy, rules=rules)
        except ValueError as error:
            raise BadInput(None, str(error)) from None
        self._policy, self.rules = policy, rules
        self._poll = (rules.poll or None) if poll is None else poll
        self._traits = Traits(reads_clocks=False, names_wake_ups=False)
        self._compiled: dict[Rules, CompiledLoop] = {}
        self._why_not_native = "" if native else "that was asked for"
        self._to_compile = policy, self._initial
        if twin is not None:
            initial = initial_state(gpus, policy=twin, rules=rules)
            self._to_compile = self._to_compile if _starts_with_ids(initial) else (twin, initial)
        try:
            self._traits = traits_of(
                self._to_compile[0], rules, self._to_compile[1], self._variety.requests
            )
        except Unsupported as error:
            self._why_not_native = str(error)

    @property
    def counts_ticks(self) -> bool:
        """Whether the policy or admission holds times against numbers of its own."""
        return (
            self._traits.reads_clocks
            or self._traits.names_wake_ups
            or self.rules.admission is not None
        )

    def prepare(self, workload: Workload, jobs: int | None = None) -> None:
        """Compile now for workloads like this one, so that forked workers need not."""
        if compiled := self._native(self._rules_for(workload)):
            compiled.prepare(jobs or len(workload))

    def run(
        self,
        workload: Workload,
        *,
        backlog: int = DEFAULT_BACKLOG,
        until: int | None = None,
        standby: Workload | None = None,
        depth: int = 0,
        progress: Callable[[int], None] = lambda submitted: None,
    ) -> SimulatedRun:
        """Stops once more than `backlog` jobs wait, or at the tick `until`.

        Jobs on `standby` ignore their arrival times, and come in whenever fewer than `depth` of
        them are live. Such a run stops when they run out, or the `workload` does if it has jobs.
        """
        timed = len(workload)
        if standby is not None:
            workload = workload.followed_by(standby)
        workload, gpus = self._variety.added_to(workload), self._initial.gpus
        if self.rules.growth and workload.typical > _FINEST_FOR_GROWTH:
            raise BadInput(
                None,
                "a need grows with each unit of work, so say how many units a job has, "
                f"as in --scale 10. The limit is {_FINEST_FOR_GROWTH:,} in a typical job",
            )
        limits = limits_of(workload, gpus, timed, depth if standby else 0, backlog, until)
        requests = Requests(
            *(np.ascontiguousarray(workload.column(name), np.int64) for name in Requests._fields)
        )
        rules = self._rules_for(workload)
        compiled, cause, site = self._native(rules), self._why_not_native, None
        if compiled is not None:
            results = new_results(limits.total)
            ending = compiled.run(limits, requests, results, _watching(results, progress))
            if not isinstance(ending, Site):
                return read_results(workload, limits, results, ending, rules.poll, None)
            if ending.stop is Stop.RAISED and results.progress[DECISIONS] > _LONGEST_REPLAY:
                name = ending.error.__name__ if ending.error else "an exception"
                raise _failed(f"{ending.where}: {name}", results)
            site = ending
            cause = f"{site.where}: {site.cause}" if site.where else site.cause
            cause += "; a lower --scale may help" if "int is too large" in cause else ""
        run = self._interpreted(workload, limits, requests, progress, cause)
        if site is not None and site.stop is Stop.RAISED:
            raise InternalFault(f"native code raised {site.error} at {site.where}, and CPython not")
        return run

    def _interpreted(
        self,
        workload: Workload,
        limits: RunLimits,
        requests: Requests,
        progress: Callable[[int], None],
        cause: str,
    ) -> SimulatedRun:
        traits = self._traits
        while True:
            rules, results = self._rules_for(workload, traits), new_results(limits.total)
            arguments, watch = (limits, requests, results), _watching(results, progress)
            try:
                ending = interpret(
                    self._policy,
                    rules,
                    self._initial,
                    traits,
                    self._variety.request_at,
                    arguments,
                    watch,
                )
            except NewTrait as new:
                traits = new.traits
            except (KeyboardInterrupt, BadInput, MachineFault):
                raise
            except BaseException as error:
                raise _failed(_cause(error), results) from None
            else:
                return read_results(workload, limits, results, ending, rules.poll, cause)

    def _rules_for(self, workload: Workload, traits: Traits | None = None) -> Rules:
        rules, poll = self.rules, self._poll
        if rules.decisions is Decisions.TICKS:
            poll = 0
        elif poll is None:
            poll = usual_poll(workload) if (traits or self._traits).needs_polling else 0
        asked = [each for each in ATTRIBUTES if each.turns_on and each.name in workload.more]
        switches: dict[str, Any] = {a.turns_on: True for a in asked if workload.more[a.name].any()}
        return replace(rules, poll=poll, **switches)

    def _native(self, rules: Rules) -> CompiledLoop | None:
        if rules not in self._compiled and not self._why_not_native:
            try:
                policy, initial = self._to_compile
                self._compiled[rules] = CompiledLoop(
                    policy, rules, initial, self._traits, self._variety
                )
            except Unsupported as error:
                self._why_not_native = str(error)
        return self._compiled.get(rules)


def _starts_with_ids(initial: State) -> bool:
    """A twin would drop such an entry of a table by id, though the job may yet arrive."""
    origins = ((part, ORIGINS.get(type(part))) for part in within(initial.memory))
    tables = (getattr(part, name) for part, origin in origins if origin for name in origin.by_id)
    return any(isinstance(each, int) for table in tables for each in within(table))


def usual_poll(workload: Workload) -> int:
    """A hundredth of the typical duration, in ticks."""
    return max(round(workload.typical / 100), 1)


def _watching(results: ResultArrays, progress: Callable[[int], None]) -> Callable[[], None]:
    return lambda: progress(int(results.progress[SUBMITTED]))


def _cause(error: BaseException) -> str:
    """Where the machine refuses a decision, its own line would tell the user nothing."""
    failure = describe(error)
    return failure.what if is_reference(failure.file) else str(failure)


def _failed(what: str, results: ResultArrays) -> PolicyFailed:
    progress = results.progress
    when = f"at tick {progress[NOW]:,}, after {counted(progress[SUBMITTED], 'arrival')}"
    return PolicyFailed(None, f"the policy failed {when}: {what}")
