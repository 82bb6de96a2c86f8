"""A machine's states and steps, in native code."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import accumulate, pairwise

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.failure import MachineFault, blamed
from schedproof.kernel.cpython.liveness_marks import is_tick
from schedproof.kernel.findings import Options, Run
from schedproof.kernel.ir import Op, Unsupported, walk
from schedproof.kernel.ir.types import NEVER, NONE, Seq
from schedproof.kernel.native import gap_arithmetic
from schedproof.kernel.native.assembly import Site, Stop
from schedproof.kernel.native.function import NativeFunction
from schedproof.kernel.native.layout import STOP_VALUE
from schedproof.kernel.native.marshal import to_words
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.native.stand_ins import UNCHOSEN_BASE
from schedproof.kernel.python import lower
from schedproof.kernel.search import counter_gaps, packing, rows
from schedproof.kernel.search import expansion as ex
from schedproof.kernel.search.codec import Codec
from schedproof.kernel.search.compiled_routines import WIDE
from schedproof.kernel.search.concrete_runs import PathStep, concrete_run
from schedproof.kernel.search.late_choice import MAX_PARAMETERS, parameter_of
from schedproof.kernel.search.observations import Observer, invariant_names
from schedproof.kernel.search.reductions import ReductionPlan
from schedproof.kernel.search.space import Batch, EndingSteps, StartAgain, StoredStep, UndecidedStep
from schedproof.kernel.search.store import Store
from schedproof.kernel.search.threads import TRIAL_STATES, Worker, in_order

_SITE_KINDS = {
    Stop.RAISED: ex.RAISES,
    Stop.UNDECIDED: ex.UNDECIDED,
    Stop.UNCHOSEN: ex.READS_UNCHOSEN,
}


class NativeSpace:
    cheap_states = 300_000

    def __init__(
        self, machine: AnyMachine, observer: Observer, plan: ReductionPlan, options: Options
    ) -> None:
        self._machine, self._plan = machine, plan
        self.by_gaps, self.may_use_gaps = plan.by_gaps, plan.scale > 0 and not plan.by_gaps
        codec = Codec(plan)
        self._pack = packing.packer(plan, codec)
        self._layout = packing.BitLayout(plan)
        self._events_type = Seq(tuple, NONE if plan.event is NEVER else plan.event)
        program = lower(
            ex.expander(machine, observer, plan, codec), [*[WIDE] * 8, self._events_type]
        )
        self.has_floats = any(
            getattr(each, "op", None) is Op.FLOAT for each in walk([program.body])
        )
        trusted = [
            ex.__file__,
            packing.__file__,
            counter_gaps.__file__,
            gap_arithmetic.__file__,
            parameter_of.__code__.co_filename,
            codec.write.__code__.co_filename,
        ]
        self._function = NativeFunction(program, trusted=trusted, resume=True, cache=options.cache)
        sites = self._function.sites
        self._sites = Cells.holding([0, *(_SITE_KINDS.get(site.stop, ex.FATAL) for site in sites)])
        self._ways = len(machine.properties) + 2 * len(sites) + 2
        self._deferred = set(range(len(plan.choices.parameters))) if plan.choices else set()
        self._arrange_events()

    def _arrange_events(self) -> None:
        choices, tick = self._plan.choices, self._machine.tick
        events = choices.templates(self._deferred) if choices else self._machine.events
        others = tuple(event for event in events if not is_tick(self._machine, event))
        if len(others) >= rows.FIELD_MASK:
            raise Unsupported(f"the machine has more than {rows.FIELD_MASK:,} events")
        self._events = others if tick is None else (tick, *others)
        self._event_memory: list[Cells] = []
        self._event_words = to_words(others, self._events_type, self._event_memory)
        values = [
            choices.parameters[number].values if choices and number in self._deferred else ()
            for number in range(MAX_PARAMETERS)
        ]
        starts = accumulate(map(len, values), initial=MAX_PARAMETERS + 1)
        self._options = Cells.holding([*starts, *(value for each in values for value in each)])

    def _choose_early(self, parameters: set[int]) -> None:
        self._deferred -= parameters
        self._arrange_events()
        raise StartAgain

    def first_key(self, threshold: int) -> Sequence[int]:
        layout = self._layout.cells.view
        layout[packing.THRESHOLD] = threshold
        report, key = [0] * packing.REPORT_WORDS, [0] * packing.MAX_KEY_WORDS
        while True:
            try:
                self._pack(self._machine.initial, 0, layout, report, key, 0)
                return key[: layout[packing.KEY_WORDS]]
            except packing.OutgrewLayout:
                self._layout.widen(report[packing.MISFIT_COLUMN], report[packing.MISFIT_VALUE])
            except packing.IssuerNotLargest:
                raise _not_largest() from None
            except packing.TooManyGaps:
                raise Unsupported("the counters of the initial state are too many") from None

    def values_of(self, job_class: int) -> Sequence[int]:
        if job_class < UNCHOSEN_BASE or self._plan.choices is None:
            return [job_class]
        return self._plan.choices.parameters[parameter_of(job_class)].values

    def _new_worker(self) -> Worker:
        return Worker(self._function, self._ways)

    def _expand(self, store: Store, worker: Worker) -> None:
        worker.control.view[ex.WRITTEN] = worker.control.view[ex.COUNT] = 0
        buffers = (worker.control, self._layout.cells, self._sites, self._options, worker.endings)
        memory = (worker.frame, *buffers, store.keys, worker.out)
        result = self._function.run(worker.frame, *memory, *self._event_words)
        worker.stop = result if isinstance(result, Site) else None

    def batches(self, store: Store, endings: EndingSteps) -> Generator[Batch, None, None]:
        is_on_trial = True
        with closing(in_order(store, self._new_worker, partial(self._expand, store))) as workers:
            for worker in workers:
                control = worker.control.view
                if worker.stop is not None:
                    workers.close()  # No other thread may be reading the layout while it changes.
                    self._recover(worker, worker.stop)
                if is_on_trial and control[ex.STATE] >= TRIAL_STATES:
                    is_on_trial = False
                    # A parameter that no tick leaves unread is cheaper chosen at once.
                    always_read = control[ex.READ_PARAMETERS] & ~control[ex.UNREAD_PARAMETERS]
                    if early := {number for number in self._deferred if always_read >> number & 1}:
                        self._choose_early(early)
                self._collect(worker, endings)
                yield Batch(worker.out, control[ex.WRITTEN], control[ex.COUNT])

    def _recover(self, worker: Worker, site: Site) -> None:
        """Mend what stopped the program, and start again; or leave the machine to CPython."""
        control = worker.control.view
        if site.error is packing.OutgrewLayout:
            self._layout.widen(control[packing.MISFIT_COLUMN], control[packing.MISFIT_VALUE])
            raise StartAgain
        if site.stop is Stop.UNCHOSEN:
            self._choose_early({parameter_of(worker.frame.view[STOP_VALUE])})
        if self._deferred and (site.error is ex.ClassChanges or control[ex.CHOSEN]):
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
        found = zip(cells[:: ex.ENDING_WORDS], cells[1 :: ex.ENDING_WORDS], strict=True)
        for step, way in sorted(
            (StoredStep(at - 1, event), way) for way, (at, event) in enumerate(found) if at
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
        worker.control.view[ex.WANTS_ORIGINS] = 1

        def steps_from(source: int) -> Iterator[tuple[list[int], PathStep]]:
            worker.assign(source, source + 1)
            while not worker.is_done:
                self._expand(store, worker)
                out, row = worker.out.view[: worker.control.view[ex.WRITTEN]].tolist(), 0
                while row < len(out):
                    label = row + rows.KEY + store.key_words
                    end = label + out[row + rows.LABEL_WORDS]
                    yield out[row + rows.KEY : label], PathStep(out[label], out[label + 1 : end])
                    row = end

        prefix = [
            next(taken for key, taken in steps_from(source) if key == store.key(target))
            for source, target in pairwise(store.path_to(state))
        ]
        rest = [
            next(
                (t for _, t in steps_from(step.state) if t.code == step.code),
                PathStep(step.code, []),
            )
            for step in then
        ]
        prefix, rest = prefix + rest[: loop or 0], rest[loop or 0 :]
        initial, choices = self._machine.initial, self._plan.choices
        return concrete_run(initial, self._events, choices, prefix, rest, loop is not None)


def _not_largest() -> Unsupported:
    return Unsupported("a serial is counted up while it is not the largest")
