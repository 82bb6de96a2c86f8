"""Checks one model: runs its engines in turn, and makes one result for each property."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from operator import attrgetter

from schedproof.kernel.findings import Finding, InternalFault, Later, Verdict
from schedproof.project.baselines.extent import extent_of, places_of
from schedproof.project.luck.subjects import luck_of_model
from schedproof.project.runner.coverage import Meter
from schedproof.project.runner.deepening import DEEPENING, deepen
from schedproof.project.runner.foresight import LOOKING, Foresight
from schedproof.project.runner.hidden_violations import hidden, may_rest_on_unasked, unlisted
from schedproof.project.runner.inquiry import Inquiry
from schedproof.project.runner.merging import floor
from schedproof.project.runner.results import Result, Verification, waits_in_words
from schedproof.project.runner.settings import LOADING, REPLAYING, Settings, Task, begin
from schedproof.project.runner.turned_away import ADMITTING, Vacuity, vacuities
from schedproof.project.runner.workers import Link
from schedproof.project.suite.assembly import Assembly, assemble
from schedproof.project.suite.commands import CONFORMS
from schedproof.project.suite.model import ENGINES, read_model
from schedproof.project.suite.slips import slips_of_model
from schedproof.project.suite.twins import Twins
from schedspec.machine import EveryJobLeaves


def check_model(task: Task, settings: Settings, link: Link) -> Verification:
    model = task.subject.model or read_model(task.subject.path, task.subject.kueue)
    open_to = ENGINES if task.subject.named and settings.engines else model.engines
    engines = tuple(filter(settings.allows, open_to))
    if not engines:
        return Verification(skipped=(task.subject.label,))
    # Naming a file and a property overrules the file's own choice of properties.
    overruled = settings.properties if task.subject.named else ()
    meter = Meter(task.subject.label) if settings.coverage else None

    @contextmanager
    def loaded(heeds: Callable[[str], bool]) -> Iterator[Assembly]:
        with ExitStack() as stack:
            with meter.building() if meter else nullcontext():
                assembly = stack.enter_context(assemble(model, settings.edits, overruled, heeds))
            yield _classed(assembly, settings.by)

    def is_wanted(name: str) -> bool:
        return settings.wants(name, model.claims.get(name))

    def checked(assembly: Assembly, names: list[str]) -> Sequence[Result]:
        check = _Check(assembly, engines, task, settings, link)
        check.inquiry.meter, check.inquiry.luck = meter, luck
        return check.results(names)

    def answers(assembly: Assembly, names: list[str]) -> dict[str, Result]:
        ask: Callable[[list[str]], Sequence[Result]] = partial(checked, assembly)
        if assembly.cohort:
            from schedproof.project.kueue.size_verdicts import at_every_size
            from schedproof.project.kueue.verdicts import for_an_operator

            ask = partial(at_every_size, checked, assembly, task, settings, link)
            ask = partial(for_an_operator, ask, assembly, settings)
        return {result.property: result for result in ask(names)} if names else {}

    # An own machine starts whole, as a proof of one invariant may need the others.
    with loaded(is_wanted if model.pool else lambda name: True) as assembly:
        luck = luck_of_model(assembly, settings.edits, begin(LOADING, task, settings.options, link))
        offered = (*assembly.offered, *model.claims.values())
        slips = list(slips_of_model(assembly, task.subject.label))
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
    notices = (*slips, *(assembly.cohort.notices if assembly.cohort else ()))
    if results and model.wider and "fuzz" not in (*model.engines, *engines):
        notices += (f"{task.subject.label}: [fuzz] is skipped, as `engines` leaves out fuzz",)
    found = Verification(results=tuple(results.values()), offered=offered, notices=notices)
    return replace(found, coverage=meter.coverage()) if meter and results else found


def _classed(assembly: Assembly, by: str | None) -> Assembly:
    """Only the waits are regrouped. Bounds and pins are keyed by the model's own classes."""
    if by in (None, assembly.model.by) or assembly.build is None:
        return assembly
    job_class, build, twins = attrgetter(str(by)), assembly.build, assembly.twins
    return replace(
        assembly,
        machine=replace(assembly.machine, job_class=job_class),
        build=lambda *args, **more: replace(build(*args, **more), job_class=job_class),
        twins=twins and Twins(*(replace(twin, job_class=job_class) for twin in twins)),
    )


class _Check:
    """The verdicts of one inquiry, set against what the model expects and with their evidence."""

    def __init__(
        self, assembly: Assembly, engines: Sequence[str], task: Task, settings: Settings, link: Link
    ) -> None:
        self.assembly, self.engines = assembly, engines
        self.task, self.settings, self.link = task, settings, link
        self.machine, self.model = assembly.machine, assembly.model
        expects_proof = Verdict.PROVED in self.model.expect.values()
        options = replace(settings.options, expects_proof=expects_proof)
        stages = partial(begin, task=task, options=options, link=link)
        self.inquiry = Inquiry(
            self.machine, stages, task.lost, bool(settings.narrator), assembly.twins
        )

    def results(self, names: list[str]) -> tuple[Result, ...]:
        inquiry = self.inquiry
        if obstacle := inquiry.obstacle():
            return tuple(self._result(inquiry.unknown(n, self.engines[0], obstacle)) for n in names)
        foresight = Foresight(self.assembly) if self.assembly.policy else None
        # What another process runs cannot be watched.
        aside = Later if foresight and foresight.is_suspect else self.settings.options.aside
        with foresight.watching() if foresight else nullcontext():
            needs_waits = bool(self.model.worst_wait)
            verdicts = inquiry.settle(names, self.engines, aside=aside, needs_waits=needs_waits)
        if "prove" in self.engines:
            verdicts |= self._proved_unobserved(verdicts)
        if self.model.wider and "fuzz" in self.engines:
            verdicts = inquiry.widened(verdicts, self.assembly.resized(self.model.wider))
        verdicts |= self._vacuous(verdicts)
        results = {name: self._result(finding) for name, finding in verdicts.items()}
        if self.settings.deepen and not self.assembly.cohort:
            results = self._deepened(results, self.settings.deepen)
        told = [self._with_evidence(result) for result in results.values()]
        if foresight and foresight.is_suspect and LOOKING not in self.task.lost:
            inquiry.begin(LOOKING)
            if note := foresight.note():
                told = [replace(result, notes=(*result.notes, note)) for result in told]
        return self._remarked(told)

    def _proved_unobserved(self, verdicts: Mapping[str, Finding]) -> dict[str, Finding]:
        """A monitor that holds only within the scope ends larger runs, but starves no job."""
        assembly, rules = self.assembly, self.machine.properties
        held = [name for name, each in verdicts.items() if each.verdict is Verdict.HOLDS]
        names = [name for name in held if isinstance(rules[name], EveryJobLeaves)]
        if not names or not set(held) & set(assembly.observers) or assembly.build is None:
            return {}
        unobserved = assembly.build(self.model.pool, overlooked=assembly.observers)
        return self.inquiry.proved_of(unobserved, names)

    def _vacuous(self, verdicts: Mapping[str, Finding]) -> dict[str, Finding]:
        """A proof also covers jobs that the scope does not list, so it stands."""
        names = [n for n, f in verdicts.items() if f.verdict in (Verdict.HOLDS, Verdict.TESTED)]
        if lost := self.task.lost.get(ADMITTING):
            found = dict.fromkeys(names, Vacuity(f"no answer while {ADMITTING}: {lost}"))
        else:
            found = vacuities(self.assembly, names, self.inquiry.begin)
        return {
            name: replace(verdicts[name], warnings=(*verdicts[name].warnings, reason))
            if is_partial
            else self.inquiry.unknown(name, verdicts[name].engine, reason)
            for name, (reason, is_partial) in found.items()
        }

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

    def _deepened(self, results: dict[str, Result], seconds: float) -> dict[str, Result]:
        if DEEPENING in self.task.lost:
            warning = f"deepening gave no answer: {self.task.lost[DEEPENING]}"
            return {n: replace(r, warnings=(*r.warnings, warning)) for n, r in results.items()}
        options = replace(self.settings.options, seconds=seconds)
        results, found = deepen(
            self.assembly, results, begin(DEEPENING, self.task, options, self.link)
        )
        for finding in found:
            self.inquiry.admit(finding, finding.counterexample, beyond_scope=True)
            self.inquiry.verdict(finding.property)
        return results

    def _result(self, finding: Finding) -> Result:
        name = finding.property
        violation = self.inquiry.violations.get(name)
        explicit = self.model.expect.get(name)
        # The model's own choice of engines lowers the default, but not what it spells out.
        expected = explicit or Verdict.HOLDS
        if self.settings.engines or explicit is None:
            expected = floor(expected, self.engines, self.machine, name)
        if explicit is finding.verdict is Verdict.VIOLATED:
            expected = explicit  # An engine may refute what it could not settle.
        classes = "class" if self.model.pool is None else self.settings.by or self.model.by
        mismatch, warnings = self._mismatch(finding, classes), finding.warnings
        if self._is_pinned(name) and self.model.pool and classes != self.model.by:
            unchecked = f"[worst_wait] is by {self.model.by}, so under --by it was not compared"
            mismatch, warnings = "", (*warnings, unchecked)
        elif self._is_pinned(name) and "explore" not in self.engines:
            warnings += ("[worst_wait] needs explore, so under --engine it was not compared",)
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
            worst_wait_scope=finding.worst_wait_scope,
            classes=classes,
            wait_bound=finding.wait_bound if finding.verdict is Verdict.PROVED else None,
            proof_sketch=finding.proof_sketch if finding.verdict is Verdict.PROVED else (),
            bound_in_scope=self._bound_in_scope(finding),
            reason=finding.reason,
            notes=finding.notes,
            warnings=warnings,
            mismatch=mismatch,
            featured=self.model.featured,
            extent=extent_of(self.assembly, name) if self.model.has_file else None,
            places=places_of(self.assembly, name, violation.failure if violation else None),
        )

    def _bound_in_scope(self, finding: Finding) -> str:
        if finding.wait_bound is None or finding.verdict is not Verdict.PROVED:
            return ""
        from schedproof.project.runner.wait_bounds import in_scope

        return in_scope(self.assembly, finding)

    def _is_pinned(self, name: str) -> bool:
        has_waits = isinstance(self.machine.properties[name], EveryJobLeaves)
        return has_waits and bool(self.model.worst_wait)

    def _mismatch(self, finding: Finding, classes: str) -> str:
        pinned = self.model.worst_wait or {}
        if not self._is_pinned(finding.property) or "explore" not in self.engines:
            return ""
        found = finding.worst_wait or {}
        if all(key in found and found[key] == wait for key, wait in pinned.items()):
            return ""
        return f"expected a worst wait of {waits_in_words(pinned, classes)}"

    def _with_evidence(self, result: Result) -> Result:
        name = result.property
        violation = self.inquiry.violations.get(name)
        if violation is None:
            return result
        from schedproof.project.runner.evidence import tell

        if violation.beyond_scope and result.verdict is Verdict.PROVED:
            engine = self.inquiry.beyond_engines[name]
            raise InternalFault(f"{name} is proved, but {engine} violates it")
        counts = not violation.beyond_scope or self.model.expect.get(name) is Verdict.PROVED
        self.inquiry.begin(REPLAYING)
        told = tell(self.assembly, violation, self.task, self.settings, counts=counts)
        result = replace(result, story=told.story, warnings=result.warnings + told.warnings)
        if not counts:
            warning = f"{name} is violated beyond the scope. {told.sentence}".strip()
            warnings = (warning, *result.warnings)
            return replace(result, warnings=warnings, beyond_scope_trace=told.trace)
        if violation.beyond_scope:
            scope = f"beyond {self.machine.scope}"
            result = replace(result, engine=self.inquiry.beyond_engines[name], scope=scope)
        return replace(
            result,
            verdict=Verdict.VIOLATED,
            reason=told.sentence,
            trace=told.trace,
            document=told.document,
        )
