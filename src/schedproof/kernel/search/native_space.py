"""A machine's states and steps, in native code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import NoReturn

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.failure import MachineFault, blamed
from schedproof.kernel.cpython.liveness_marks import without_ticks
from schedproof.kernel.findings import GAVE_WAY, InternalFault, Later, Options, Run
from schedproof.kernel.ir import Op, Program, Unsupported, walk
from schedproof.kernel.ir.types import INT
from schedproof.kernel.native import choices, gap_arithmetic
from schedproof.kernel.native.assembly import Assembly, Site, Stop
from schedproof.kernel.native.emitter import Emitter
from schedproof.kernel.native.function import NativeFunction, emitted
from schedproof.kernel.native.marshal import to_words
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.native.stand_ins import UNCHOSEN_BASE
from schedproof.kernel.python import lower, part
from schedproof.kernel.search import counter_gaps, packing, rows
from schedproof.kernel.search import expansion as ex
from schedproof.kernel.search.budget import OutOfBudget
from schedproof.kernel.search.codec import Codec
from schedproof.kernel.search.compiled_routines import WIDE
from schedproof.kernel.search.concrete_runs import PathStep, concrete_run
from schedproof.kernel.search.observations import invariant_names
from schedproof.kernel.search.reductions import ReductionPlan
from schedproof.kernel.search.space import Batch, EndingSteps, StartAgain, StoredStep, UndecidedStep
from schedproof.kernel.search.store import Store
from schedproof.kernel.search.threads import TRIAL_STATES, Worker, in_order

_SITE_KINDS = {Stop.RAISED: ex.RAISES, Stop.UNDECIDED: ex.UNDECIDED}
_FUTILE_ALONE, _FUTILE_TOGETHER = 200, 5
"""Splits for each time that a parameter outlives a tick. Of the built-in policies, those that sort
by duration have 8 or more for all parameters together, and the others under 4."""
_GROWN_BITS, _STATES_TO_GIVE_WAY = 8, 200_000
_HASTE_ON_A_SPARE_CORE = 8
"""There it costs a search nothing if its code is optimised in vain."""
_TRUSTED = (ex, packing, rows, counter_gaps, gap_arithmetic, choices)


class NativeSpace:
    cheap_states = 300_000
    _emitter: Callable[[Assembly, Program, set[str]], Emitter] = Emitter

    def __init__(self, machine: AnyMachine, plan: ReductionPlan, options: Options) -> None:
        self._machine, self._plan, self._gives_way = machine, plan, options.gives_way
        self.by_gaps, self.may_use_gaps = plan.by_gaps, plan.scale > 0 and not plan.by_gaps
        self._haste = 1 if options.aside is Later else _HASTE_ON_A_SPARE_CORE
        codec = Codec(plan)
        self._pack = part(packing.packer(plan, codec), [plan.state, *[WIDE] * 4, INT])
        unpack = part(packing.unpacker(plan, codec), [*[WIDE] * 3, INT], plan.state)
        self._layout = packing.BitLayout(plan)
        expand = ex.expander(machine, plan, self._pack, unpack)
        program = lower(expand, [*[WIDE] * 9, plan.step.events])
        self._premises = program.premises
        self.has_floats = any(
            getattr(each, "op", None) is Op.FLOAT for each in walk([program.body])
        )
        trusted = {*(str(each.__file__) for each in _TRUSTED), codec.write.__code__.co_filename}
        code = emitted(program, resume=True, emitter=self._emitter(Assembly(), program, trusted))
        self._function = NativeFunction(code, cache=options.cache)
        sites = self._function.sites
        self._sites = Cells.holding([0, *(_SITE_KINDS.get(site.stop, ex.FATAL) for site in sites)])
        self._ways = len(machine.properties) + 2 * len(sites) + 2
        self._deferred = set(range(len(plan.choices.parameters)))
        self._arrange_events()

    def _arrange_events(self) -> None:
        tick, events = self._machine.tick, self._plan.choices.templates(self._deferred)
        others = tuple(without_ticks(self._machine, events))
        if len(others) >= rows.MAX_EVENTS:
            raise Unsupported(f"the machine has more than {rows.MAX_EVENTS:,} events")
        self._events = others if tick is None else (tick, *others)
        self._event_memory: list[Cells] = []
        self._event_words = to_words(others, self._plan.step.events, self._event_memory)

    def _choose_early(self, parameters: set[int]) -> NoReturn:
        self._deferred -= parameters
        self._arrange_events()
        self._layout.clear()
        raise StartAgain

    def premises(self) -> frozenset[str]:
        return self._premises

    def first_key(self, threshold: int) -> Sequence[int]:
        layout, table = self._layout.cells.view, self._plan.choices.new_table().view
        layout[packing.THRESHOLD] = threshold
        report, key = [0] * packing.REPORT_WORDS, [0] * packing.MAX_KEY_WORDS
        while True:
            try:
                self._pack(self._machine.initial, layout, table, report, key, 0)
                return key[: layout[packing.KEY_WORDS]]
            except packing.OutgrewLayout:
                self._layout.widen(report[packing.MISFIT_COLUMN], report[packing.MISFIT_VALUE])
            except packing.IssuerNotLargest:
                raise _not_largest() from None
            except packing.TooManyGaps:
                raise Unsupported("the counters of the initial state are too many") from None

    def values_of(self, job_class: int) -> Sequence[int]:
        if job_class < UNCHOSEN_BASE or not self._deferred:
            return [job_class]
        parameter = self._plan.choices.parameters[rows.parameter_of(job_class)]
        return [value for value in parameter.values if rows.includes(job_class, value)]

    def _new_worker(self) -> Worker:
        return Worker(self._function, self._plan.choices.new_table(), self._ways)

    def _call(self, worker: Worker, stored_layout: Cells, keys: Cells, out: Cells) -> None:
        worker.make_room()
        tables = (stored_layout, self._layout.cells, worker.table, self._sites, worker.endings)
        memory = (worker.frame, worker.control, *tables, keys, out)
        result = self._function.run(worker.frame, *memory, *self._event_words)
        worker.stop = result if isinstance(result, Site) else None

    def _expand(self, store: Store, worker: Worker) -> None:
        self._call(worker, self._layout.cells, store.keys, worker.out)

    def batches(self, store: Store, endings: EndingSteps) -> Generator[Batch, None, None]:
        expanded, tally = 0, Counter[int]()
        expand = partial(self._expand, store)
        while True:
            with closing(in_order(store, expanded, self._new_worker, expand)) as workers:
                for worker in workers:
                    control, missed = worker.control.view, worker.table.view[choices.MISSED]
                    futile = self._futile(worker, tally) if expanded < TRIAL_STATES else set()
                    if worker.stop or missed or futile:
                        break
                    self._collect(worker, endings)
                    expanded = control[ex.STATE]
                    yield Batch(worker.out, control[ex.WRITTEN], control[ex.COUNT])
                    self._function.expect(self._haste * len(store) / (expanded + 1))
                else:
                    return
            # Only now is no other thread reading the layout or the events.
            if missed:
                # To start again is cheap only early on, so later no guess is left to fail.
                kept = ~missed if expanded < TRIAL_STATES else 0
                self._layout.cells.view[packing.FORGETTING] &= kept
                self._layout.clear()
                raise StartAgain
            if worker.stop is None:
                self._choose_early(futile)
            if worker.stop.error is not packing.OutgrewLayout:
                self._fall_back(worker.stop)
            self._repack(store, worker, expanded)

    def _futile(self, worker: Worker, tally: Counter[int]) -> set[int]:
        """What ticks seldom leave unchosen is cheaper chosen at once, as ranges overlap."""
        table = worker.table.view
        for cell in range(choices.SPLITS, choices.ORIGINS):
            tally[cell], table[cell] = tally[cell] + table[cell], 0
        if worker.control.view[ex.STATE] < TRIAL_STATES:
            return set()

        def is_futile(numbers: set[int], splits_a_survival: int) -> bool:
            splits = sum(tally[choices.SPLITS + number] for number in numbers)
            return splits > splits_a_survival * sum(tally[choices.SURVIVALS + n] for n in numbers)

        split = {number for number in self._deferred if tally[choices.SPLITS + number]}
        if is_futile(split, _FUTILE_TOGETHER):
            return split
        return {number for number in split if is_futile({number}, _FUTILE_ALONE)}

    def _repack(self, store: Store, worker: Worker, expanded: int) -> None:
        """Make room for what the worker could not pack, and keep all that has been found."""
        column = worker.control.view[packing.MISFIT_COLUMN]
        is_growing = self._layout.bits_of(column) >= _GROWN_BITS
        if self._gives_way and is_growing and len(store) > _STATES_TO_GIVE_WAY:
            raise OutOfBudget(GAVE_WAY)
        store.rekey(*self._widened(worker, store.keys, len(store), store.room_for_keys), expanded)

    def _widened(
        self, worker: Worker, stored: Cells, count: int, room: Callable[[int], Cells]
    ) -> tuple[Cells, int]:
        """So many keys in a layout that fits the worker's state too, and the words of each."""
        layout, control = self._layout.cells.view, worker.control.view
        stored_layout = Cells.holding(layout.tolist())
        try:
            while worker.stop:
                if worker.stop.error is not packing.OutgrewLayout:
                    raise InternalFault("explore cannot pack a state that it has stored")
                self._layout.widen(control[packing.MISFIT_COLUMN], control[packing.MISFIT_VALUE])
                keys = room(count * layout[packing.KEY_WORDS])
                worker.assign(0, count, ex.REPACKING)
                self._call(worker, stored_layout, stored, keys)
        except (OutOfBudget, MemoryError):
            layout[:] = stored_layout.view  # The stored states may yet be read for a lasso.
            raise
        return keys, layout[packing.KEY_WORDS]

    def _fall_back(self, site: Site) -> NoReturn:
        """Mend what stopped the program, and start again; or leave the machine to CPython."""
        if site.error is ex.ClassChanges and self._deferred:
            self._choose_early(set(self._deferred))
        if site.error is packing.IssuerNotLargest:
            raise _not_largest()
        raised = f"{site.error.__name__} is raised outside `step`" if site.error else ""
        raise Unsupported(site.cause or raised, site.where)

    def _collect(self, worker: Worker, endings: EndingSteps) -> None:
        activity = worker.control.view[ex.ACTIVITY]
        endings.had_jobs |= bool(activity & 1)
        endings.had_waits |= bool(activity & 2)
        cells = worker.endings.view.tolist()
        if not any(cells):
            return
        invariants = len(self._machine.properties)
        found = zip(*(cells[n :: ex.ENDING_WORDS] for n in range(ex.ENDING_WORDS)), strict=True)
        for step, way in sorted(
            (StoredStep(at - 1, *how), way) for way, (at, *how) in enumerate(found) if at
        ):
            if way < invariants:
                endings.broken.setdefault(invariant_names(self._machine)[way], step)
                continue
            number, is_mutual = divmod(way - invariants, 2)
            site = self._function.site(number)
            if site.error is None:
                endings.note_undecided(UndecidedStep(step, bool(is_mutual), str(site.where)))
            elif issubclass(site.error, Exception | SystemExit) and site.error is not MachineFault:
                endings.broken.setdefault(blamed(self._machine, site.error), step)
            else:
                raise Unsupported(f"{site.error.__name__} is raised", site.where)

    def run(
        self, store: Store, state: int, then: Sequence[StoredStep], *, loop: int | None = None
    ) -> Run:
        worker = self._new_worker()
        path = pairwise(store.path_to(state))
        steps = [*(self._step_to(store, worker, *pair) for pair in path)]
        start = len(steps) + (loop or 0)
        for step in then:
            edge = store.edges.view[2 * step.edge : 2 * step.edge + 2] if step.edge >= 0 else None
            steps.append(self._step_to(store, worker, step.state, *edge) if edge else step)
        taken = [self._traced(store, worker, step) for step in steps]
        initial, late = self._machine.initial, self._plan.choices
        return concrete_run(initial, late, taken[:start], taken[start:], loop is not None)

    def _step_to(
        self, store: Store, worker: Worker, source: int, target: int, label: int = 0
    ) -> StoredStep:
        """The first outcome that leads there, with the label that is kept there if one is named."""
        key, out, labels = store.key(target), worker.out.view, store.labels.view
        worker.assign(source, source + 1, ex.TRACING)
        while not worker.is_done:
            self._expand(store, worker)
            row = 0
            while row < worker.control.view[ex.WRITTEN]:
                start, size = row + rows.KEY + len(key), out[row + rows.LABEL_WORDS]
                if out[row + rows.KEY : start].tolist() == key and (
                    not label or out[start : start + size] == labels[label : label + size]
                ):
                    return StoredStep(source, out[start + rows.CODE], out[row + rows.SOURCE])
                row = start + size
        raise InternalFault("explore stored a step that it cannot take again")

    def _traced(self, store: Store, worker: Worker, step: StoredStep) -> PathStep:
        """Takes the step again, to see what it chooses."""
        control, table = worker.control.view, worker.table.view
        if not self._deferred:
            return PathStep(self._events[step.code], {}, [])
        worker.assign(step.state, step.state + 1, ex.TRACING)
        control[ex.EVENT], control[ex.LAST_OUTCOME] = step.code, step.outcome
        while True:
            self._expand(store, worker)
            # A call that only ran out of room has undone its splits.
            if (
                control[ex.OUTCOME] == step.outcome
                and table[choices.DEPTH] == table[choices.LENGTH]
            ):
                break
        first = table[choices.TRAIL] + choices.SPLIT_RANGE
        cells = table[first :: choices.SPLIT_WORDS][: table[choices.DEPTH]]
        picks = {choices.name_at(cell): table[table[cell + choices.LOW]] for cell in cells}
        origins = table[choices.ORIGINS : choices.ORIGINS + control[packing.ITEMS]].tolist()
        return PathStep(self._events[step.code], picks, origins)


def _not_largest() -> Unsupported:
    return Unsupported("a serial is counted up while it is not the largest")
