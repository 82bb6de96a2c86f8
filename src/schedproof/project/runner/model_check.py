"""Checks one model: runs its engines in turn, and makes one result for each property."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.findings import Finding, InternalFault, Options, Run, Verdict
from schedproof.project.baselines.extent import extent_of, places_of
from schedproof.project.runner.deepening import DEEPENING, deepen
from schedproof.project.runner.hidden_violations import hidden, may_rest_on_unasked, unlisted
from schedproof.project.runner.merging import floor, merge
from schedproof.project.runner.results import SETTLED, Result, Verification, waits_in_words
from schedproof.project.runner.settings import ENGINES, REPLAYING, Settings, Task, begin
from schedproof.project.runner.workers import Link
from schedproof.project.suite.assembly import Assembly, assemble
from schedproof.project.suite.commands import CONFORMS
from schedproof.project.suite.model import read_model
from schedspec.machine import EveryJobLeaves, Liveness, Machine

if TYPE_CHECKING:
    from schedproof.kernel.replay.violation import Violation

_PURITY = "checking purity"
_WIDER = "fuzz beyond the scope"


def check_model(task: Task, settings: Settings, link: Link) -> Verification:
    model = task.subject.model or read_model(task.subject.path)
    engines = (settings.engine,) if settings.engine else model.engines
    if not task.subject.named and not set(engines) <= set(model.engines):
        return Verification(skipped=(task.subject.label,))
    # Naming a file and a property overrules the file's own choice of properties.
    overruled = settings.properties if task.subject.named else ()

    @contextmanager
    def loaded(heeds: Callable[[str], bool]) -> Iterator[Assembly]:
        with assemble(model, settings.edits, also=overruled, heeds=heeds) as assembly:
            yield _classed(assembly, settings.by)

    def is_wanted(name: str) -> bool:
        return settings.wants(name, model.claims.get(name))

    def answers(assembly: Assembly, names: list[str]) -> dict[str, Result]:
        found = _Check(assembly, engines, task, settings, link).results(names) if names else ()
        return {result.property: result for result in found}

    # An own machine starts whole, as a proof of one invariant may need the others.
    with loaded(is_wanted if model.pool else lambda name: True) as assembly:
        offered = (*assembly.offered, *model.claims.values())
        listed = assembly.machine.properties if overruled else assembly.properties
        names = list(filter(is_wanted, listed))
        if model.conforms_to and CONFORMS in names and "no-crash" not in names:
            names.insert(0, "no-crash")  # where the policy raises, nothing is compared
        results = answers(assembly, names)
    if may_rest_on_unasked(assembly, results):
        with loaded(names.__contains__) as assembly:
            results = answers(assembly, names)
    while names := hidden(assembly, [results[name] for name in names]):
        with loaded(names.__contains__) as assembly:
            results |= answers(assembly, names)
    if names := [name for name in unlisted(assembly, results.values()) if name not in results]:
        # The fault may be a monitor's own, so those that never object stay in.
        heeded = {*names, *(n for n, r in results.items() if r.verdict is not Verdict.VIOLATED)}
        with loaded(heeded.__contains__) as assembly:
            faults = answers(assembly, names)
        results |= {name: r for name, r in faults.items() if r.verdict is Verdict.VIOLATED}
    return Verification(results=tuple(results.values()), offered=offered)


def _classed(assembly: Assembly, by: str | None) -> Assembly:
    """Only the waits are regrouped. Bounds and pins are keyed by the model's own classes."""
    if by in (None, assembly.model.by) or assembly.build is None:
        return assembly
    model, job_class = replace(assembly.model, worst_wait=None), attrgetter(str(by))
    return replace(
        assembly,
        model=model,
        machine=replace(assembly.machine, job_class=job_class),
        build=lambda pool: replace(assembly.resized(pool), job_class=job_class),
    )


def _standstill(machine: Machine[Any, Any]) -> str | None:
    with Stepper(machine) as stepper:
        if stepper.inspect(machine.initial).ended or machine.tick is not None:
            return None
        if any(stepper.advance(machine.initial, event) for event in machine.events):
            return None
    return "no event is enabled in the initial state, so nothing was checked"


class _Check:
    def __init__(
        self, assembly: Assembly, engines: Sequence[str], task: Task, settings: Settings, link: Link
    ) -> None:
        self.assembly, self.engines = assembly, engines
        self.task, self.settings, self.link = task, settings, link
        self.machine, self.model = assembly.machine, assembly.model
        self.findings: dict[str, list[Finding]] = {}
        self.violations: dict[str, Violation] = {}
        """For each property, the first one within the scope, or else the first one beyond it."""
        self.beyond_engines: dict[str, str] = {}

    def results(self, names: list[str]) -> tuple[Result, ...]:
        self.findings = {name: [] for name in names}
        if obstacle := self._obstacle():
            engine = self.engines[0]
            return tuple(self._result(self._unknown(name, engine, obstacle)) for name in names)
        for engine in self.engines:
            self._run(engine)
        merged = {name: self._merged(name) for name in names}
        if self.model.wider and "fuzz" in self.engines:
            merged = self._widened(merged)
        results = {name: self._result(finding) for name, finding in merged.items()}
        if self.settings.deepen:
            results = self._deepened(results, self.settings.deepen)
        return self._remarked([self._with_evidence(result) for result in results.values()])

    def _remarked(self, results: list[Result]) -> tuple[Result, ...]:
        """A machine may have something to say that takes several verdicts."""
        wording = self.machine.wording
        if wording is None or wording.remarks is None:
            return tuple(results)
        remarks = wording.remarks({result.property: result.verdict.value for result in results})
        return tuple(
            replace(r, notes=(*r.notes, remarks[r.property])) if r.property in remarks else r
            for r in results
        )

    def _obstacle(self) -> str | None:
        """Why no verdict can be given at all."""
        for stage in (_PURITY, REPLAYING):
            if stage in self.task.lost:
                return f"no answer while {stage}: {self.task.lost[stage]}"
        self._begin(_PURITY)
        return impurity(self.machine) or _standstill(self.machine)

    def _run(self, engine: str) -> None:
        # One counterexample within the scope settles a property.
        names = [name for name in self.findings if not self._is_violated(name)]
        settled = all(any(f.verdict in SETTLED for f in self.findings[name]) for name in names)
        for finding in self._ask(engine, engine, self.machine, names, briefly=settled):
            self.findings[finding.property].append(finding)
            if finding.verdict is Verdict.VIOLATED:
                self._admit(finding, finding.counterexample, beyond_scope=False)
            elif finding.beyond_scope:
                self._admit(finding, finding.beyond_scope, beyond_scope=True)

    def _ask(
        self,
        stage: str,
        engine: str,
        machine: Machine[Any, Any],
        names: list[str],
        *,
        briefly: bool = False,
    ) -> list[Finding]:
        if not names:
            return []
        if stage in self.task.lost:
            reason = f"{stage} gave no answer: {self.task.lost[stage]}"
            return [replace(self._unknown(n, engine, reason), warnings=(reason,)) for n in names]
        options = self._begin(stage)
        if briefly:
            options = replace(options, runs=max(options.runs // 10, 1))
        check = import_module(ENGINES[engine]).check
        findings: list[Finding] = check(machine, names, options)
        if sorted(finding.property for finding in findings) != sorted(names):
            raise InternalFault(f"{engine} did not answer once for each of {', '.join(names)}")
        return findings

    def _admit(self, finding: Finding, run: Run | None, *, beyond_scope: bool) -> None:
        from schedproof.project.runner.evidence import confirm, shortened

        name = finding.property
        if run is None:
            raise InternalFault(f"{finding.engine} violates {name} with no counterexample")
        self._begin(REPLAYING)
        violation = confirm(self.machine, name, run, finding.engine, beyond_scope=beyond_scope)
        if violation.beyond_scope and name in self.violations:
            return
        if self.settings.narrator:
            violation = shortened(self.machine, violation)
        self.violations[name] = violation
        if violation.beyond_scope:
            self.beyond_engines[name] = finding.engine
        elif beyond_scope:
            inside = replace(finding, verdict=Verdict.VIOLATED, scope=self.machine.scope, reason="")
            self.findings[name] = [f for f in self.findings[name] if f is not finding] + [inside]

    def _merged(self, name: str) -> Finding:
        findings, violation = self.findings[name], self.violations.get(name)
        if violation and violation.failure and violation.failure.ran_out:
            # No engine is at fault for missing this, but CPython has the last word.
            refuted = (Verdict.PROVED,) if violation.beyond_scope else SETTLED
            doubt = f"it does not count what a step uses, and CPython met {violation.failure}"
            findings = [
                replace(f, verdict=Verdict.UNKNOWN, reason=doubt) if f.verdict in refuted else f
                for f in findings
            ]
        finding = merge(findings)
        breaks = [
            other
            for other in self.findings
            if self._is_violated(other) and not self._is_live(other)
        ]
        if breaks and self._is_live(name) and finding.verdict in (*SETTLED, Verdict.TESTED):
            reason = f"violations of {breaks[0]} cut runs short; repair that first"
            return replace(finding, verdict=Verdict.UNKNOWN, reason=reason, worst_wait=None)
        return finding

    def _widened(self, merged: dict[str, Finding]) -> dict[str, Finding]:
        assert self.model.wider is not None
        names = [name for name in merged if name not in self.violations]
        machine = self.assembly.resized(self.model.wider)
        for wide in self._ask(_WIDER, "fuzz", machine, names):
            name = wide.property
            if wide.verdict is Verdict.VIOLATED:
                self._admit(wide, wide.counterexample, beyond_scope=True)
                merged[name] = self._merged(name)
            else:
                said = f"tested for {wide.scope}" if not wide.reason else f"unknown: {wide.reason}"
                merged[name] = replace(
                    merged[name], notes=(*merged[name].notes, f"{_WIDER}: {said}")
                )
        return merged

    def _deepened(self, results: dict[str, Result], seconds: float) -> dict[str, Result]:
        if DEEPENING in self.task.lost:
            warning = f"deepening gave no answer: {self.task.lost[DEEPENING]}"
            return {n: replace(r, warnings=(*r.warnings, warning)) for n, r in results.items()}
        options = replace(self.settings.options, seconds=seconds)
        results, found = deepen(
            self.assembly, results, begin(DEEPENING, self.task, options, self.link)
        )
        for finding in found:
            self._admit(finding, finding.counterexample, beyond_scope=True)
            self._merged(finding.property)
        return results

    def _result(self, finding: Finding) -> Result:
        name = finding.property
        violation = self.violations.get(name)
        explicit = self.model.expect.get(name)
        # The model's own choice of engines lowers the default, but not what it spells out.
        expected = explicit or Verdict.HOLDS
        if self.settings.engine or explicit is None:
            expected = floor(expected, self.engines, self.machine, name)
        classes = "class" if self.model.pool is None else self.settings.by or self.model.by
        return Result(
            subject=self.task.subject.label,
            property=name,
            claim=self.model.claims.get(name),
            verdict=finding.verdict,
            expected=expected,
            engine=finding.engine,
            scope=finding.scope,
            states=finding.states,
            worst_wait=finding.worst_wait,
            classes=classes,
            reason=finding.reason,
            notes=finding.notes,
            warnings=finding.warnings,
            mismatch=self._mismatch(finding, classes),
            featured=self.model.featured,
            extent=extent_of(self.assembly, name) if self.model.has_file else None,
            places=places_of(self.assembly, name, violation.failure if violation else None),
        )

    def _mismatch(self, finding: Finding, classes: str) -> str:
        pinned = self.model.worst_wait
        has_waits = isinstance(self.machine.properties[finding.property], EveryJobLeaves)
        if not pinned or not has_waits or "explore" not in self.engines:
            return ""
        found = finding.worst_wait or {}
        if all(key in found and found[key] == wait for key, wait in pinned.items()):
            return ""
        return f"expected a worst wait of {waits_in_words(pinned, classes)}"

    def _with_evidence(self, result: Result) -> Result:
        name = result.property
        violation = self.violations.get(name)
        if violation is None:
            return result
        from schedproof.project.runner.evidence import tell

        if violation.beyond_scope and result.verdict is Verdict.PROVED:
            raise InternalFault(f"{name} is proved, but {self.beyond_engines[name]} violates it")
        counts = not violation.beyond_scope or self.model.expect.get(name) is Verdict.PROVED
        self._begin(REPLAYING)
        told = tell(self.assembly, violation, self.task, self.settings, counts=counts)
        result = replace(result, story=told.story, warnings=result.warnings + told.warnings)
        if not counts:
            warning = f"{name} is violated beyond the scope. {told.sentence}".strip()
            warnings = (warning, *result.warnings)
            return replace(result, warnings=warnings, beyond_scope_trace=told.trace)
        if violation.beyond_scope:
            scope = f"beyond {self.machine.scope}"
            result = replace(result, engine=self.beyond_engines[name], scope=scope)
        return replace(
            result,
            verdict=Verdict.VIOLATED,
            reason=told.sentence,
            trace=told.trace,
            document=told.document,
        )

    def _begin(self, stage: str) -> Options:
        return begin(stage, self.task, self.settings.options, self.link)

    def _is_violated(self, name: str) -> bool:
        return name in self.violations and not self.violations[name].beyond_scope

    def _is_live(self, name: str) -> bool:
        return isinstance(self.machine.properties[name], Liveness)

    def _unknown(self, name: str, engine: str, reason: str) -> Finding:
        scope = self.machine.scope
        return Finding(
            property=name, verdict=Verdict.UNKNOWN, engine=engine, scope=scope, reason=reason
        )
