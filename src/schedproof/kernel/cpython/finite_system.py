"""A machine as a finite system of hashable keys, learning at run time what its code reads."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.failure import Failure, MachineFault
from schedproof.kernel.cpython.guarded_code import GuardedCode
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.holdings import confusable
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.liveness_marks import (
    AMONG_CHANGES,
    SAME_IDENTITY,
    Marks,
    for_each,
    have_parts,
    in_fixed_order,
)
from schedproof.kernel.cpython.outside import shared_generators
from schedproof.kernel.cpython.reads import Interrupted, Read, ReadLog
from schedproof.kernel.cpython.replacements import Replacements
from schedproof.kernel.cpython.stand_in_numbers import ADDRESS, Rank
from schedproof.kernel.cpython.stand_in_numbers import read as signal_read
from schedproof.kernel.cpython.state_keys import Key, StateKeys
from schedproof.kernel.cpython.stepper import Step, Stepper
from schedproof.kernel.cpython.structure import Slot
from schedproof.kernel.cpython.tripwire import Tripwire
from schedproof.kernel.cpython.watchers import watched

# No verdict rests on the audit. It looks for hidden state, and for a fault in the guards, by
# stepping some keys again on ordinary integers: all of the first, and then a sample.
_AUDIT_FIRST = 200
_AUDIT_EVERY = 37

_DRAWN = "a library draws random numbers for a step, and only those that it drew were searched"
_RENAMES = "gives a job a plain number that may equal"
CHANGES_STATE = "a step changes the state that it is given, and should return a new one"
_QUESTION_CHANGES_STATE = "a predicate changes the state that it is given, and should change a copy"
SET_ORDER = (
    "a decision depends on the order of a set of jobs or ids, which changes with their "
    "numbering; sort the set, or use a list or a dict"
)


class Moved(NamedTuple):
    event: int
    key: Key
    positions: tuple[int, ...]
    """For each job that was live, where it is now, or -1 if it left."""
    waited: tuple[bool, ...]
    arrivals: tuple[tuple[int, int], ...]
    """The position and the class of each new job."""
    marks: int = 0
    outsiders: tuple[int, ...] = ()
    """For each job that was live, as in `Marks`; or empty, if there can be none."""


class Broken(NamedTuple):
    """The run ends. `property` is None for an exception that no property names."""

    event: int
    property: str | None
    failure: Failure | None


class Undecided(NamedTuple):
    """The outcome depends on how far a counter is past the limit."""

    event: int
    mutual: bool
    where: str


StepOutcome = Moved | Broken | Undecided


class DroppedFieldRead(Exception):
    """A dropped field turned out to be read. Keys hold it from now on, and older ones are void."""


class Lost(Exception):
    """The machine needs something of a state that its key leaves out."""


class AlikeStatesDiffer(Exception):
    """The machine does not do the same in states that should be alike."""


class FiniteSystem:
    """A context manager. All states with one key have the same outcomes."""

    def __init__(
        self, machine: AnyMachine, *, reduce: bool = True, marks: Marks | None = None
    ) -> None:
        self.machine = machine
        self._marks = marks or Marks(machine, ())
        self.notes: list[str] = []
        self._essential = frozenset() if reduce else machine.essential
        self._read: set[Slot] = set()
        self._read_log = ReadLog()
        scan = HiddenInputScan(machine)
        self._lasting = Lasting(scan, globals_too=True)
        self._guarded = GuardedCode(machine, self._read_log, self._lasting)
        self._live = self._guarded.called(machine.live)
        self._tripwire = Tripwire(self._lasting.objects.values(), scan.covers)
        self._generators = shared_generators()
        self.replacements = Replacements()
        self._ranked, self._keeps_all = True, False
        self.unranked_by = ""
        """The use of a serial for which a guard turned renumbering off."""
        self._stepper = Stepper(machine, snapshot=self._key_if_mutable)
        self._events = [(i, e, self._stepper.is_tick(e)) for i, e in enumerate(machine.events)]
        self.saturate_at(0)

    def __enter__(self) -> Self:
        self._stepper.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stepper.__exit__(*exception)

    @property
    def doubt(self) -> str:
        """Why the outcomes are only a sample, if they are."""
        # Another thread may draw too, which matters only if no guard would see a step's own draw.
        has_drawn = self._read_log.calls_packages and shared_generators() != self._generators
        return (
            self._read_log.doubt
            or self._lasting.doubt
            or self._read_log.files.change()
            or (_DRAWN if has_drawn else "")
        )

    @property
    def premises(self) -> frozenset[str]:
        return frozenset(self._read_log.premises)

    def saturate_at(self, limit: int) -> None:
        """From now on, a counter of `limit` or more is known only to be that. Old keys are void."""
        self.limit = limit
        self._expanded = 0
        self._read_log.lost = ""  # what is still lost is met again
        self._read_log.premises.clear()
        self._keys = StateKeys(self._read_log, self._is_kept, limit, self._ranked)

    def start(self) -> Moved | Broken:
        step = self._stepper.inspect(self.machine.initial)
        if step.ended:
            return Broken(-1, step.broken, step.failure)
        return self._stepper.ask(self._move, -1, False, [], step.state)

    def outcomes(self, key: Key) -> list[StepOutcome]:
        """One for each enabled event, in the machine's order."""
        self._read_log.hashed = False
        self._stop_if_lost()
        try:
            state = self._read_log.rebuilt = self._keys.thaw(key)
        except Interrupted:
            # To put a record into a set or a dict takes its hash, which reads its fields.
            read = self._read_log.read
            assert read is not None
            return [self._learn(index, read) for index, _, _ in self._events]
        with self._guarded, watched():
            outcomes = self._expand(state)
        self._stop_if_lost()
        self._expanded += 1
        if (
            self._expanded <= _AUDIT_FIRST
            or self._expanded % _AUDIT_EVERY == 0
            or Broken in map(type, outcomes)
        ):
            _object_to(self._lasting.change())
            return self._audited(key, outcomes)
        return outcomes

    def require_no_hidden_state(self) -> None:
        """For the end of a search, which takes steps that no short run does."""
        self._lasting.follow_caches()
        _object_to(self._lasting.change() or self._lasting.stale_cache())

    def _stop_if_lost(self) -> None:
        if self._read_log.lost:
            raise Lost(self._read_log.lost)

    def _is_kept(self, slot: Slot) -> bool:
        return self._keeps_all or slot in self._read or slot.name in self._essential

    def _expand(self, state: State) -> list[StepOutcome]:
        stepper, read_log = self._stepper, self._read_log
        before = self._attempt(self._identities, state)
        if read := read_log.read:
            return [self._learn(index, read) for index, _, _ in self._events]
        candidates = self._attempt(self._enabled_events, state, lenient=True)
        if candidates is None or read_log.read:  # let each event meet the trouble on its own
            candidates, read_log.read = self._events, None
        outcomes: list[StepOutcome] = []
        # Every event gets this one object, so a change to it would hide what the later ones do.
        is_watched = self._keys.has_mutables
        given = self._attempt(self._keys.freeze, state) if is_watched else None
        for index, event, is_tick in candidates:
            read_log.identified.clear()
            read_log.shufflers.clear()
            step = stepper.advance(state, event)
            outcome = (
                None
                if step is None or read_log.read
                else self._of(index, is_tick, state, before, step)
            )
            if read_log.read:
                outcome = self._learn(index, read_log.read)
            if outcome is not None:
                outcomes.append(outcome)
            if self._tripwire.is_tripped():
                _object_to(self._lasting.change())
            if given and given != self._attempt(self._keys.freeze, state):
                _object_to(CHANGES_STATE)
        # The predicates were not watched on the first states that can change.
        return outcomes if is_watched == self._keys.has_mutables else self._expand(state)

    def _key_if_mutable(self, state: State) -> object:
        """It is only compared, so what it would read is left for the key that is stored."""
        if not self._keys.has_mutables or self._read_log.read:
            return None
        key = self._attempt(self._keys.freeze, state, lenient=True)
        self._read_log.read = None
        return key or ()

    def _attempt(self, function: Callable[..., Any], *args: Any, lenient: bool = False) -> Any:
        try:
            return self._stepper.ask(function, *args)
        except (Interrupted, MachineFault):
            if self._read_log.read is None and not lenient:
                raise
            return None

    def _enabled_events(self, state: State) -> list[tuple[int, Event, bool]]:
        enabled = self.machine.enabled
        return [entry for entry in self._events if entry[2] or enabled(state, entry[1])]

    def _of(
        self, index: int, is_tick: bool, state: State, before: list[Any], step: Step
    ) -> StepOutcome | None:
        if step.ended:
            return Broken(index, step.broken, step.failure)
        given = self._key_if_mutable(step.state)
        moved: Moved | None = self._attempt(self._move, index, is_tick, before, step.state)
        if moved is not None:
            moved = self._attempt(self._marked, moved, is_tick, state, step.state)
        if given and not self._read_log.read and given != self._key_if_mutable(step.state):
            _object_to(_QUESTION_CHANGES_STATE)
        return moved

    def _marked(self, moved: Moved, is_tick: bool, before: State, after: State) -> Moved:
        machine, marks = self.machine, self._marks
        if moved.arrivals and -1 in moved.positions:
            # A rank equals no plain number here, but the serial that it stands for might.
            jobs = (*self._jobs(before), *self._jobs(after))
            signal_read(confusable(for_each(machine.identity, jobs)), _RENAMES)
        outsiders: tuple[int, ...] = ()
        if marks.has_outsiders:
            outsiders = tuple(for_each(marks.outsiders, self._jobs(before)))
            later = for_each(marks.outsiders, self._jobs(after))
            pairs = zip(moved.positions, outsiders, strict=True)
            if any(at >= 0 and (later[at] ^ bits) & marks.lasting for at, bits in pairs):
                raise MachineFault(AMONG_CHANGES)
        own = marks.of(before, machine.events[moved.event], after, is_tick)
        return Moved(*moved[:5], own, outsiders)

    def _jobs(self, state: State) -> Sequence[Any]:
        return in_fixed_order(self._live(state), self.machine.identity)

    def _identities(self, state: State) -> list[Any]:
        identities = for_each(self.machine.identity, self._jobs(state))
        # Plain numbers compare faster, and the tuple keeps a rank apart from a constant.
        return [(i.rank, i.sign) if type(i) is Rank else i for i in identities]

    def _move(self, index: int, is_tick: bool, before: list[Any], state: State) -> Moved:
        machine = self.machine
        jobs, after = self._jobs(state), self._identities(state)
        place = {identity: position for position, identity in enumerate(after)}
        if len(place) < len(after):
            raise MachineFault(SAME_IDENTITY)
        positions = tuple([place.pop(identity, -1) for identity in before])
        if self._marks.lacks_identity and place and have_parts(jobs):
            self.replacements.note(index, is_tick, before, jobs)
        if is_tick:
            waited = tuple([p >= 0 and bool(machine.waits(jobs[p])) for p in positions])
        else:
            waited = (False,) * len(before)
        arrivals = tuple([(p, _whole(machine.job_class(jobs[p]))) for p in place.values()])
        return Moved(index, self._keys.freeze(state), positions, waited, arrivals)

    def _learn(self, index: int, read: Read) -> Undecided:
        self._read_log.read = None
        if any(slot.role == "hidden" for slot in read.sources):
            raise AlikeStatesDiffer(f"not deterministic: {hidden_input(read)}")
        unread = {s for s in read.sources if s.role != "serial" and not self._is_kept(s)}
        serials = sorted(str(slot) for slot in read.sources if slot.role == "serial")
        if not unread and not serials:
            return Undecided(index, read.mutual, read.where)
        self._read |= unread
        if not unread:
            self._ranked = False
            use = f"{read.how} {serials[0]}" if read.how else ""
            place = read.where or "the machine"
            self.unranked_by = use and f"{place} {use}"
            self.notes.append(
                f"{place} {use or f'needs more of {serials[0]} than its order'}, "
                "so serials are not renumbered and the states may never run out"
            )
        self.saturate_at(self.limit)
        raise DroppedFieldRead

    def _audited(self, key: Key, outcomes: list[StepOutcome]) -> list[StepOutcome]:
        if any(type(o) is Broken and o.failure and o.failure.hung for o in outcomes):
            return outcomes
        hashed = self._read_log.hashed
        # Small sets order integers by their last bits, so multiples of 7 come out backwards.
        plain = self._expand(self._keys.example(key, lambda rank: 7 * (rank + 1)))
        open_events = {o.event for o in outcomes if type(o) is Undecided}
        decided = [o for o in outcomes if o.event not in open_events]
        plain = [o for o in plain if o.event not in open_events]
        if list(map(_gist, decided)) == list(map(_gist, plain)):
            return sorted([*plain, *(o for o in outcomes if type(o) is Undecided)], key=_event)
        failures = [o.failure for o in decided if type(o) is Broken and o.failure]
        if not self._keeps_all and any(failure.error is TypeError for failure in failures):
            # C code refused a stand-in without reading it.
            self._keeps_all = True
            self.saturate_at(self.limit)
            raise DroppedFieldRead
        if hashed:
            raise AlikeStatesDiffer(f"not deterministic: {SET_ORDER}")
        raise AlikeStatesDiffer("the same step gave two results: it is not deterministic")


def _object_to(cause: str | None) -> None:
    if cause:
        raise AlikeStatesDiffer(f"not deterministic: {cause}")


def hidden_input(read: Read) -> str:
    if ADDRESS not in read.sources:
        return f"{read.where or 'the machine'} {read.how}"
    return (
        f"{read.where or 'the machine'} depends on what `id` gives, an address that changes from "
        "run to run; a job's number is `job.id`"
    )


def _event(outcome: StepOutcome) -> int:
    return outcome.event


def _gist(outcome: StepOutcome) -> object:
    return (outcome.event, outcome.property) if isinstance(outcome, Broken) else outcome


def _whole(job_class: Any) -> int:
    """To round it would count one class's waits as another's."""
    if (whole := int(job_class)) != job_class:
        raise MachineFault(f"`job_class` must give a whole number, and gave {job_class!r}")
    return whole
