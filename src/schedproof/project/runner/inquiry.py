"""The one place where what engines find on a machine becomes its verdicts.

`verify`, `check`, `--deepen`, `tune`, `mutate`, `study` and `paper` all come through here. A
counterexample counts only once it has replayed on the Python source, and engines that contradict
each other end the run.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from schedproof.kernel.cpython.objects.frozen import NOT_COMPILED, holds_frozen
from schedproof.kernel.cpython.purity import Purity
from schedproof.kernel.cpython.replacements import note_on_swaps
from schedproof.kernel.cpython.standstill import note_on_standstill, nothing_enabled
from schedproof.kernel.findings import (
    GAVE_WAY,
    Finding,
    InternalFault,
    Later,
    Options,
    Run,
    Verdict,
)
from schedproof.kernel.replay.judge import judge
from schedproof.project.runner.merging import merge
from schedproof.project.runner.results import ENDS_EARLY, SETTLED, TESTED_WIDER, WIDER
from schedproof.project.runner.settings import ENGINES, REPLAYING
from schedproof.project.suite.twins import Twins
from schedspec.machine import EveryJobLeaves, Liveness, Machine

if TYPE_CHECKING:
    from schedproof.kernel.replay.violation import Violation
    from schedproof.project.runner.coverage import Meter

_PURITY = "checking purity"


@dataclass
class Inquiry:
    machine: Machine[Any, Any]
    begin: Callable[[str], Options]
    """Is told of each stage as it begins, and gives its budgets."""
    lost: Mapping[str, str] = field(default_factory=dict)
    """The stages that an earlier worker did not come back from, and why."""
    shrinks: bool = False
    twins: Twins | None = None
    meter: "Meter | None" = None
    luck: str = ""
    """Why the machine is only a sample of those that loading its code may give."""
    violations: dict[str, "Violation"] = field(default_factory=dict, init=False)
    """For each property, the first one within the scope, or else the first one beyond it."""
    beyond_engines: dict[str, str] = field(default_factory=dict, init=False)
    _findings: dict[str, list[Finding]] = field(default_factory=dict, init=False)
    _purity: Purity | None = field(default=None, init=False)

    def obstacle(self) -> str | None:
        """Why no verdict can be given at all. No engine may be asked if there is one."""
        for stage in (_PURITY, REPLAYING):
            if stage in self.lost:
                return f"no answer while {stage}: {self.lost[stage]}"
        self.begin(_PURITY)
        self._purity = Purity(self.machine)
        return self._purity.objection or nothing_enabled(self.machine)

    def settle(
        self,
        names: Sequence[str],
        engines: Sequence[str],
        *,
        aside: Callable[[Callable[[], list[Finding]]], Later[list[Finding]]] = Later,
        needs_waits: bool = True,
    ) -> dict[str, Finding]:
        """With `aside`, a proof may be made beside the other engines. The findings are the same."""
        proves = partial(self._ask, "prove", "prove", self.machine)
        # It is a bet that the search will settle everything.
        is_proof_next = list(engines[:2]) == ["explore", "prove"]
        bet = aside(partial(proves, list(names), list(names))) if is_proof_next else Later(list)
        due: list[Later[list[Finding]]] = []
        for engine in engines:
            # One counterexample within the scope settles a property.
            left = [name for name in names if not self._is_violated(name)]
            settled = self._settled(left)
            if engine == "prove" and settled != list(names):
                bet.cancel()
            if engine == "prove" and left and settled == left:
                # No finding of it can change what a later engine is asked.
                is_won = is_proof_next and left == list(names)
                due.append(bet if is_won else aside(partial(proves, left, settled)))
                continue
            wishes = (
                {"gives_way": not needs_waits, "replays_worst_wait": True} if is_proof_next else {}
            )
            found = self._ask(engine, engine, self.machine, left, settled, **wishes)
            if due:
                due.append(Later(found.copy))
            else:
                self.take(found)
        for each in due:
            self.take(each.result())
        self._search_on([name for name in names if not self._is_violated(name)])
        return {name: self._with_doubts(self.verdict(name)) for name in names}

    @cached_property
    def _standstill(self) -> str | None:
        return note_on_standstill(self.machine)

    def _with_doubts(self, finding: Finding) -> Finding:
        """A pass, with what suggests that the machine is not the one that was meant."""
        if finding.verdict not in (*SETTLED, Verdict.TESTED):
            return finding
        if self._standstill:
            finding = replace(finding, warnings=(*finding.warnings, self._standstill))
        follows_jobs = isinstance(self.machine.properties[finding.property], EveryJobLeaves)
        is_random = finding.engine == "fuzz"
        note = follows_jobs and note_on_swaps(self.machine, of_records=is_random)
        return replace(finding, notes=(*finding.notes, note)) if note else finding

    def _search_on(self, names: list[str]) -> None:
        """A search that gave way gets its whole budget if it could add a verdict or a wait."""
        stopped = [n for n in names if any(GAVE_WAY in f.reason for f in self._findings[n])]
        has_waits = any(isinstance(self.machine.properties[n], EveryJobLeaves) for n in stopped)
        if has_waits or self._settled(stopped) != stopped:
            for name in stopped:
                self._findings[name] = [f for f in self._findings[name] if f.engine != "explore"]
            self.take(self._ask("explore", "explore", self.machine, stopped))

    def vetted(self, findings: Sequence[Finding], engine: str) -> list[Finding]:
        """No pass stands if shared data has changed since before any of the machine's code ran.

        An engine cannot tell that by itself, as the runs before it may have made the change.
        """
        if cause := self._purity and self._purity.later_objection():
            return [
                f
                if f.verdict in (Verdict.VIOLATED, Verdict.UNKNOWN)
                else replace(self.unknown(f.property, engine, cause), bars_passing=True)
                for f in findings
            ]
        doubt = self.luck or (engine == "explore" and self._purity and self._purity.doubt)
        return [_as_sample(finding, doubt) if doubt else finding for finding in findings]

    def take(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self._findings.setdefault(finding.property, []).append(finding)
            if finding.verdict is Verdict.VIOLATED:
                self.admit(finding, finding.counterexample, beyond_scope=False)
            elif finding.beyond_scope:
                self.admit(finding, finding.beyond_scope, beyond_scope=True)

    def admit(self, finding: Finding, run: Run | None, *, beyond_scope: bool) -> None:
        from schedproof.project.runner.evidence import confirm, shortened

        name = finding.property
        if run is None:
            raise InternalFault(f"{finding.engine} violates {name} with no counterexample")
        self.begin(REPLAYING)
        violation = confirm(self.machine, name, run, finding.engine, beyond_scope=beyond_scope)
        if violation.beyond_scope and name in self.violations:
            return
        if self.shrinks:
            violation = shortened(self.machine, violation)
        self.violations[name] = violation
        if violation.beyond_scope:
            self.beyond_engines[name] = finding.engine
        elif beyond_scope:
            inside = replace(finding, verdict=Verdict.VIOLATED, scope=self.machine.scope, reason="")
            self._findings[name] = [f for f in self._findings[name] if f is not finding] + [inside]

    def verdict(self, name: str) -> Finding:
        findings, violation = self._findings[name], self.violations.get(name)
        if violation and violation.failure and violation.failure.ran_out:
            # No engine is at fault for missing this, but CPython has the last word.
            refuted = (Verdict.PROVED,) if violation.beyond_scope else SETTLED
            doubt = f"it does not count what a step uses, and CPython met {violation.failure}"
            findings = [
                replace(f, verdict=Verdict.UNKNOWN, reason=doubt) if f.verdict in refuted else f
                for f in findings
            ]
        finding = merge(findings)
        breaks = [n for n in self._findings if self._is_violated(n) and not self._is_live(n)]
        if breaks and self._is_live(name) and finding.verdict in (*SETTLED, Verdict.TESTED):
            reason = f"violations of {breaks[0]} cut runs short; repair that first"
            return replace(finding, verdict=Verdict.UNKNOWN, reason=reason, worst_wait=None)
        return finding

    def widened(
        self, verdicts: Mapping[str, Finding], wider: Machine[Any, Any]
    ) -> dict[str, Finding]:
        """With what `fuzz` finds on a larger machine of the same family."""
        verdicts = dict(verdicts)
        names = [name for name in verdicts if name not in self.violations]
        for wide in self._ask(WIDER, "fuzz", wider, names):
            name, known = wide.property, verdicts[wide.property]
            if wide.verdict is Verdict.VIOLATED:
                self.admit(wide, wide.counterexample, beyond_scope=True)
                verdicts[name] = self.verdict(name)
            else:
                said = (
                    f"{WIDER}: unknown: {wide.reason}" if wide.reason else TESTED_WIDER + wide.scope
                )
                said += "".join(f"; {gap}" for gap in wide.warnings if ENDS_EARLY.match(gap))
                verdicts[name] = replace(known, notes=(*known.notes, said))
        return verdicts

    def proved_of(self, unobserved: Machine[Any, Any], names: list[str]) -> dict[str, Finding]:
        """With what `prove` shows of the same machine where no monitor ends a run."""
        if self.twins is None:
            found = self._ask("prove", "prove", unobserved, names, self._settled(names))
            for each in (each for each in found if each.verdict is Verdict.PROVED):
                earlier = self._findings[each.property]
                earlier[:] = [f for f in earlier if f.engine != "prove" or f.bars_passing] + [each]
        return {name: self.verdict(name) for name in names}

    def unknown(self, name: str, engine: str, reason: str) -> Finding:
        scope = self.machine.scope
        return Finding(
            property=name, verdict=Verdict.UNKNOWN, engine=engine, scope=scope, reason=reason
        )

    def _ask(
        self,
        stage: str,
        engine: str,
        machine: Machine[Any, Any],
        names: list[str],
        settled: Sequence[str] = (),
        **wishes: Any,
    ) -> list[Finding]:
        if not names:
            return []
        if stage in self.lost:
            reason = f"{stage} gave no answer: {self.lost[stage]}"
            return [replace(self.unknown(n, engine, reason), warnings=(reason,)) for n in names]
        options = replace(self.begin(stage), settled=settled, **wishes)
        if len(settled) == len(names):
            options = replace(options, runs=max(options.runs // 10, 1))
        check = import_module(ENGINES[engine]).check
        if engine == "explore":
            search = partial(check, machine, names, options, self.twins and self.twins.to_search)
            findings = self.meter.measured(machine, search) if self.meter else search()
        elif engine == "prove" and self.twins:
            findings = list(map(self._from_twin, check(self.twins.to_prove, names, options)))
        elif engine == "prove" and holds_frozen(machine.initial):
            findings = [self.unknown(name, engine, NOT_COMPILED) for name in names]
        else:
            findings = check(machine, names, options)
        if sorted(finding.property for finding in findings) != sorted(names):
            raise InternalFault(f"{engine} did not answer once for each of {', '.join(names)}")
        return sorted(self.vetted(findings, engine), key=lambda each: names.index(each.property))

    def _from_twin(self, finding: Finding) -> Finding:
        """Its events are the machine's own. A run beyond the scope has no start there."""
        run = finding.counterexample
        run = run and replace(run, initial=self.machine.initial)
        if run and not judge(self.machine, finding.property, run):
            return self.unknown(finding.property, finding.engine, NOT_COMPILED)
        return replace(finding, counterexample=run, beyond_scope=None)

    def _settled(self, names: Sequence[str]) -> list[str]:
        return [n for n in names if any(f.verdict in SETTLED for f in self._findings.get(n, ()))]

    def _is_violated(self, name: str) -> bool:
        return name in self.violations and not self.violations[name].beyond_scope

    def _is_live(self, name: str) -> bool:
        return isinstance(self.machine.properties[name], Liveness)


def _as_sample(finding: Finding, doubt: str) -> Finding:
    if finding.verdict not in SETTLED:
        return finding
    return replace(finding, verdict=Verdict.TESTED, notes=(*finding.notes, doubt), worst_wait=None)
