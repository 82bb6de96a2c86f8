"""The search for a repair: sets of changes, smallest first, until one passes a whole check.

A set is given up only for a run that violates a property under it. Each such run is kept, and is
tried first on the next set. A larger set then adds only changes that could bear on that run.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from pathlib import Path

from schedproof.inputs import BadInput
from schedproof.kernel.findings import Verdict
from schedproof.project.kueue.cohorts import cohorts_in, layout_for, usable_names
from schedproof.project.kueue.machine import check_in
from schedproof.project.kueue.manifests import Manifests, read_manifests
from schedproof.project.kueue.params import gates_for
from schedproof.project.kueue.scope import priorities_of
from schedproof.project.runner.results import Result
from schedproof.project.suite.located_toml import Entry
from schedproof.project.traces import itf
from schedproof.tools.fix.changes import LENDING, Change, applied, changes_for
from schedproof.tools.fix.witnesses import Witness, recurs, replays
from schedproof.tools.fix.yaml_edits import CannotEdit, edited

MOST_SETS = 1_500
Results = dict[tuple[str, str], Result]
"""By cohort and property."""
Verify = Callable[[Mapping[Path, str], Sequence[str]], Results]
"""From texts in place of files, and the cohorts to check."""


@dataclass(frozen=True)
class Repair:
    changes: tuple[Change, ...]
    texts: dict[Path, str]
    results: Results


@dataclass
class Mender:
    manifests: Manifests
    paths: Sequence[Path]
    release: str
    verify: Verify
    before: Results
    name: str
    """Of the property to mend."""
    kept: Sequence[str]
    may_break: Sequence[str]
    tries: int
    """How many whole searches are left."""
    show: Callable[[str], None]
    sets: int = 0
    near_misses: list[tuple[tuple[Change, ...], list[str]]] = field(default_factory=list)
    """Changes that mend the property, each with those that it breaks."""
    is_exhausted: bool = False
    _witnesses: list[Witness] = field(default_factory=list)

    def repair(self) -> Repair | None:
        """Cohort by cohort. A later one keeps the changes and the gains of the earlier ones."""
        done = Repair((), {}, self.before)
        self._learn(self.manifests, self.before, self._violated(self.before))
        for cohort, name in self._violated(self.before):
            if done.results[cohort, name].verdict is not Verdict.HOLDS:
                if (found := self._of_cohort(cohort, done)) is None:
                    return None
                done = found
        return done

    def _violated(self, results: Results) -> list[tuple[str, str]]:
        return [
            k for k, r in results.items() if k[1] == self.name and r.verdict is Verdict.VIOLATED
        ]

    def _of_cohort(self, cohort: str, done: Repair) -> Repair | None:
        held = {key for key, result in done.results.items() if result.verdict is Verdict.HOLDS}
        wanted = {key for key in held if key[1] not in self.may_break} | {(cohort, self.name)}
        members = cohorts_in(self.manifests)[cohort]
        menu = changes_for(self.manifests, members, self.kept)
        heap: list[tuple[int, int, tuple[Change, ...]]] = [(0, 0, ())]
        seen: set[tuple[Change, ...]] = set()
        while heap and self.sets < MOST_SETS and self.tries > 0:
            size, harshness, own = heappop(heap)
            changes = (*done.changes, *own)
            manifests = applied(self.manifests, changes)
            witness = None
            if manifests and _shuts_no_queue(self.manifests, manifests):
                self.sets += 1
                self.show(f"{cohort}: {self.sets:,} sets of changes tried, now of size {size}")
                witness = self._refutation(manifests, wanted)
                if witness is None and own:
                    if repair := self._checked(manifests, changes, done, cohort, wanted):
                        return repair
                    witness = self._refutation(manifests, wanted)
            active = (
                {members.queues[k.queue].name for k in witness.kinds}
                if witness and witness.cohort == cohort
                else None
            )
            for change in menu:
                # What an idle queue lends matters, but nothing else about it does.
                bears = active is None or change.queue in ("", *active) or change.setting == LENDING
                larger = tuple(sorted((*own, change)))
                if bears and larger not in seen and not any(map(change.clashes_with, changes)):
                    seen.add(larger)
                    heappush(heap, (size + change.size, harshness + change.harshness, larger))
        self.is_exhausted = not heap
        return None

    def _refutation(self, manifests: Manifests, wanted: set[tuple[str, str]]) -> Witness | None:
        cohorts, gates = cohorts_in(manifests), gates_for(manifests, self.release)
        known = [each for each in self._witnesses if (each.cohort, each.name) in wanted]
        layouts = {
            each.cohort: layout_for(manifests, cohorts[each.cohort], gates) for each in known
        }
        classes = {name: priorities_of(manifests, layout)[1] for name, layout in layouts.items()}
        for witness in known:
            if replays(witness, layouts[witness.cohort], classes[witness.cohort]):
                self._witnesses.remove(witness)
                self._witnesses.insert(0, witness)
                return witness
        for witness in {(each.name, *each.kinds): each for each in known}.values():
            if found := recurs(witness, layouts[witness.cohort], classes[witness.cohort]):
                self._remember(found)
                return found
        return None

    def _checked(
        self,
        manifests: Manifests,
        changes: tuple[Change, ...],
        done: Repair,
        cohort: str,
        wanted: set[tuple[str, str]],
    ) -> Repair | None:
        """What is verified is the new text, read as `verify` would read it."""
        try:
            texts = edited(self.manifests, changes)
            edits = {path.resolve(): text for path, text in texts.items()}
            reread = read_manifests(self.paths, edits)
        except (CannotEdit, BadInput):
            return None
        if (reread.queues, reread.fair_sharing) != (manifests.queues, manifests.fair_sharing):
            return None  # An anchor carried a change to another queue.
        if len(reread.notes) > len(self.manifests.notes):
            return None  # Under kubectl, a merge would undo a change.
        is_global = any(not each.queue for each in changes[len(done.changes) :])
        self.tries -= 1
        results = self.verify(edits, list(cohorts_in(manifests)) if is_global else [cohort])
        checked = {name for name, _ in results}
        results = {k: r for k, r in done.results.items() if k[0] not in checked} | results
        lost = [
            key
            for key in sorted(wanted)
            if key not in results or results[key].verdict is not Verdict.HOLDS
        ]
        if not lost:
            return Repair(changes, texts, results)
        if (cohort, self.name) not in lost:
            self.near_misses.append((changes, [name for _, name in lost]))
        self._learn(manifests, results, [key for key in lost if key in results])
        return None

    def _learn(
        self, manifests: Manifests, results: Results, keys: Sequence[tuple[str, str]]
    ) -> None:
        for cohort, name in keys:
            if path := results[cohort, name].trace:
                trace = itf.read(Path(path))
                params = Entry(trace.path, "", ("params",), dict(trace.tuned.params)).entries()
                check = check_in(manifests, cohorts_in(manifests)[cohort], [*params], self.release)
                run = trace.run(check.machine)
                self._remember(Witness.of(cohort, name, check, run))

    def _remember(self, witness: Witness) -> None:
        cohort = cohorts_in(self.manifests)[witness.cohort]
        layout = layout_for(self.manifests, cohort, gates_for(self.manifests, self.release))
        self._witnesses[:0] = [e for e in witness.renamed(layout) if e not in self._witnesses]


def _shuts_no_queue(before: Manifests, after: Manifests) -> bool:
    """Shutting a queue would mend anything."""
    try:
        return usable_names(before) == usable_names(after)
    except BadInput:
        return False
